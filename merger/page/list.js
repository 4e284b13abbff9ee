// A list box of any length, which holds only the rows in view.

// Browsers cut an element off at some millions of pixels, and sooner on a dense screen. A longer list keeps
// this height, and one pixel of its scroll bar stands for several.
const maxListHeight = 6_000_000;
const spareRows = 6;

class VirtualList {
  #count = 0;
  #chosen = 0;

  // draw(first, end) returns the elements of those rows. choose(position) is called when a row is selected, and
  // open() when the user clicks it or presses Enter or Space, and moved() after a key has chosen another.
  constructor(box, { draw, choose, open, moved }) {
    Object.assign(this, { box, track: box.firstElementChild, draw, choose });
    box.addEventListener("scroll", () => this.#render());
    addEventListener("resize", () => this.#render());
    box.addEventListener("click", (event) => {
      const row = event.target.closest("[role=option]");
      if (!row) return;
      this.#moveTo(row.ariaPosInSet - 1);
      open();
    });
    box.addEventListener("keydown", (event) => {
      if (event.altKey || event.metaKey || this.#count === 0) return;
      const page = Math.max(1, Math.floor(box.clientHeight / this.#measure().row) - 1);
      const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity }[event.key];
      if (step) {
        this.#moveTo(Math.max(0, Math.min(this.#count - 1, this.#chosen + step)));
        box.scrollIntoView({ block: "nearest" });
        moved();
      } else if (event.key === "Enter" || event.key === " ") {
        open();
      } else {
        return;
      }
      event.preventDefault();
    });
  }

  reset(count) {
    this.#count = count;
    this.box.scrollTop = 0;
    this.#moveTo(0);
  }

  // measure sets the height of the scrolled track. stretch is how many pixels of the full list one scrolled pixel stands for.
  #measure() {
    const row = parseFloat(getComputedStyle(this.box).lineHeight);
    const full = this.#count * row;
    this.track.style.height = Math.min(full, maxListHeight) + "px";
    const view = this.box.clientHeight;
    const stretch = full > maxListHeight ? (full - view) / (maxListHeight - view) : 1;
    return { row, view, stretch, top: this.box.scrollTop * stretch };
  }

  #moveTo(position) {
    this.#chosen = position;
    const { row, view, stretch, top } = this.#measure();
    if (position * row < top) this.box.scrollTop = Math.floor(position * row / stretch);
    if ((position + 1) * row > top + view) this.box.scrollTop = Math.ceil(((position + 1) * row - view) / stretch);
    this.#render();
    if (this.#count > 0) this.choose(position);
  }

  #render() {
    const { row, view, top } = this.#measure();
    const first = Math.max(0, Math.floor(top / row) - spareRows);
    const end = Math.min(this.#count, Math.ceil((top + view) / row) + spareRows);
    const shift = this.box.scrollTop - top;
    const rows = this.draw(first, end);
    this.box.removeAttribute("aria-activedescendant");
    rows.forEach((node, i) => {
      const position = first + i;
      const chosen = position === this.#chosen;
      Object.assign(node, { id: `row-${position}`, role: "option", ariaPosInSet: position + 1, ariaSetSize: this.#count, ariaSelected: chosen });
      node.style.top = position * row + shift + "px";
      if (chosen) this.box.setAttribute("aria-activedescendant", node.id);
    });
    this.track.replaceChildren(...rows);
  }
}


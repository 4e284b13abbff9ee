// The page is built from elements and text nodes only, so users' text cannot
// become markup. The Content-Security-Policy holds every script to that.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// setText gives an element its text, and hides it if there is none.
export function setText(id, text = "") {
  const target = byId(id);
  if (target.textContent !== text) target.textContent = text;
  target.hidden = !text;
}

// updateChildren replaces only the children that differ, so that a refresh does not clear the user's selection
// or replace a link as it is being clicked.
export function updateChildren(parent, children) {
  children.forEach((child, i) => {
    const old = parent.children[i];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastElementChild.remove();
}

// facts turns [name, value] pairs into the content of a <dl>, without those that have no value.
export const facts = (pairs) =>
  pairs.filter(([, value]) => value).map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)));

export function stateTag(state) {
  const tag = element("span", { className: "state" }, state);
  tag.dataset.state = state;
  return tag;
}

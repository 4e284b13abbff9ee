// What a search has found: the best combination, and the others by how they differ from it.

import { byId, element, setText } from "./dom.js";
import { number } from "./format.js";

const names = (word, list = []) => list.map((name) => element("span", {}, element("small", {}, `${word} `), element("bdi", {}, name)));

function alternative({ set, takes, drops, difference, error, measured }) {
  const changes = [...names("with", takes), ...names("without", drops)];
  return element(
    "li",
    {},
    element("span", { className: "changes" }, ...(changes.length > 0 ? changes : [element("bdi", {}, set)])),
    element("span", { className: "gain" }, `${difference < 0 ? "−" : "+"}${number(Math.abs(difference), 2)}%`, element("small", {}, ` ±${number(error, 2)}`)),
    element("span", { className: "state" }, measured ? "measured" : "estimated"),
  );
}

function showAlternatives(id, list) {
  byId(id).parentElement.hidden = list.length === 0;
  byId(id).replaceChildren(...list.map(alternative));
}

// showSearch shows a result's search, or nothing if the sim was none.
export function showSearch(search) {
  byId("search").hidden = !search;
  if (!search) return;
  const [best, swaps] = [search.best ?? [], search.swaps ?? []];
  setText("scope", search.scope);
  const taken = best.map((name) => element("li", {}, element("bdi", {}, name)));
  byId("best").replaceChildren(...(taken.length > 0 ? taken : [element("li", {}, "It takes none of the choices.")]));
  showAlternatives("runners-up", search.runners_up ?? []);
  showAlternatives("swaps", swaps);
  setText("swaps-note", search.total_swaps > swaps.length ? `The best ${swaps.length} of ${number(search.total_swaps)}.` : "");
}

// What changed from the sim ?a to the sim ?b.

import { call, runAction } from "./api.js";
import { changeRows } from "./changes.js";
import { byId, element, setText, stateTag } from "./dom.js";
import { inputChanges } from "./edits.js";
import { clock, engineName, number } from "./format.js";

// Each press of "Show more" asks for the next of these numbers of rows. The last is the most that the API lists.
const limits = [20, 100, 1000, 5000];

const asked = new URLSearchParams(location.search);
let step = 0;

function side(title, sim) {
  const about = [clock(sim.submitted), sim.engine && `engine ${engineName(sim.engine)}`].filter(Boolean).join(" · ");
  return element(
    "div",
    {},
    element("dt", {}, title),
    element("dd", {}, element("a", { href: `/sims/${sim.id}` }, sim.id), " ", element("bdi", {}, sim.label ?? ""), " ", sim.state === "done" ? "" : stateTag(sim.state)),
    element("dd", { className: "quiet" }, about),
  );
}

function moreButton() {
  const more = element("button", { type: "button", className: "more" }, "Show more");
  more.onclick = async () => {
    more.disabled = true;
    await runAction(() => show(step + 1));
    more.disabled = false;
  };
  return step + 1 < limits.length ? more : "";
}

function resultCard(id, title, note, rows, ...after) {
  const heading = element("div", { className: "spread" }, element("h2", {}, title), element("span", { className: "quiet" }, note));
  return element("section", { id, className: "card" }, heading, element("ol", { className: "differences" }, ...changeRows(rows)), ...after);
}

function listCard(id, title, list) {
  if (!list?.compared) return [];
  const counts = [
    list.rows.length < list.compared && `${number(list.rows.length)} of ${number(list.compared)} shown`,
    list.only_a && `${number(list.only_a)} only in A`,
    list.only_b && `${number(list.only_b)} only in B`,
  ].filter(Boolean);
  const footer = element("div", { className: "spread" }, element("span", { className: "quiet" }, counts.join(" · ")), list.rows.length < list.compared ? moreButton() : "");
  return [resultCard(id, title, "clear changes first, then by size", list.rows, counts.length > 0 ? footer : "")];
}

function resultCards(diff) {
  const scenarios = (diff.scenarios ?? []).map((row) => ({ ...row, name: `in ${row.name}` }));
  const note = `${diff.metric} · a change above 0 is for the better · errors at 95% confidence`;
  return [
    ...(diff.baseline ? [resultCard("baseline", "Baseline", note, [diff.baseline, ...scenarios])] : []),
    ...listCard("actors", "Common actors", diff.actors),
    ...listCard("sets", "Common sets", diff.sets),
  ];
}

async function show(newStep) {
  const [a, b] = ["a", "b"].map((name) => encodeURIComponent(asked.get(name)));
  // Two large sims take longer than other calls may.
  const diff = await call(`/v1/sims/${a}/diff/${b}?limit=${limits[newStep]}`, { limitTime: false });
  step = newStep;
  document.title = `${diff.a.id} to ${diff.b.id} · simfleet`;
  setText("headline", diff.verdict);
  byId("sides").replaceChildren(side("A, the reference", diff.a), side("B", diff.b));
  byId("notes").replaceChildren(...diff.notes.map((note) => element("p", { className: "notice" }, note)));
  byId("swap").href = `/compare?${new URLSearchParams({ a: diff.b.id, b: diff.a.id })}`;
  byId("another").href = `/history?${new URLSearchParams({ pick: diff.a.id })}`;
  byId("results").replaceChildren(...resultCards(diff));
  byId("input-changes").replaceChildren(...inputChanges(diff.input, moreButton));
  byId("summary").hidden = byId("edits").hidden = false;
}

document.title = "Compare · simfleet";
if (asked.get("a") && asked.get("b")) {
  setText("comparing", "Comparing…");
  runAction(() => show(0)).then(() => setText("comparing"));
} else {
  location.replace("/history");
}

// Live and ended sims, newest first. The address holds the filters, and as "pick" the sims that are ticked for a comparison.

import { call, readPage, runAction } from "./api.js";
import { byId, element, setText, stateTag } from "./dom.js";
import { clock, count, number, signedPercent, simSize } from "./format.js";
import { fillFilters, keepInAddress } from "./filters.js";

const pageSize = 25;
// A page may be short or empty and still have a next. So many are fetched before the user is asked whether to go on.
const maxRequests = 8;

const form = byId("filters");
const asked = new URLSearchParams(location.search);
// picks has up to two { id, submitted }, in the order in which they were ticked.
let picks = [];
// listing is the list for the present filters: its next page, and how many sims it has shown.
let listing;

const saveAddress = () => keepInAddress(form, picks.map(({ id }) => ["pick", id]));

// localMidnight is the start of a day by this device's clock, or of a later one.
function localMidnight(day, daysLater) {
  const time = new Date(`${day}T00:00`);
  time.setDate(time.getDate() + daysLater);
  return time.toISOString();
}

function firstPage() {
  const { state, label, user, since, until } = Object.fromEntries(new FormData(form));
  const query = { state: state || "all", label: label.trim(), user: user.trim(), since: since && localMidnight(since, 0), until: until && localMidnight(until, 1), limit: pageSize };
  return `/v1/sims?${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`;
}

function winner({ name, gain, gain_error: error, keep_baseline: keep }) {
  const margin = error === undefined ? " ±?" : ` ±${number(error, 2)}`;
  const figure = gain === undefined ? [] : [" ", element("span", { className: "gain" }, signedPercent(gain), element("small", {}, margin))];
  return element("span", { className: keep ? "best-set quiet" : "best-set" }, keep ? "No clear gain. Best: " : "Best: ", element("bdi", {}, name), ...figure);
}

function simRow(sim) {
  const tick = element("input", { type: "checkbox", value: sim.id, ariaLabel: `Compare ${sim.id}`, onchange: () => pick(sim, tick.checked) });
  const size = (sim.sets || sim.actors || sim.choices) && simSize(sim);
  // These two kinds say no more than the size does.
  const kind = ["sets", "actors"].includes(sim.kind) ? "" : sim.kind;
  const about = [clock(sim.submitted), kind, size, sim.engine && `engine ${sim.engine.name}`].filter(Boolean).join(" · ");
  return element(
    "li",
    {},
    tick,
    element("span", {}, element("a", { href: `/sims/${sim.id}` }, sim.id), " ", element("bdi", {}, sim.options.label ?? "")),
    stateTag(sim.state),
    element("small", {}, about, ...(sim.options.user ? [" · ", element("bdi", {}, sim.options.user)] : [])),
    sim.winner ? winner(sim.winner) : "",
  );
}

// pick ticks or unticks a sim. A third takes the place of the second, so that one sim is soon compared with several.
function pick({ id, submitted }, ticked) {
  picks = picks.filter((other) => other.id !== id);
  if (ticked) picks = [...picks.slice(0, 1), { id, submitted }];
  saveAddress();
  showPicks();
}

function showPicks() {
  for (const tick of byId("sims").querySelectorAll("input")) tick.checked = picks.some(({ id }) => id === tick.value);
  // The older sim is the reference.
  const [a, b] = picks.toSorted((x, y) => Date.parse(x.submitted) - Date.parse(y.submitted)).map(({ id }) => id);
  setText("picked", b ? `A: ${a} · B: ${b}` : a ? `Tick a sim to compare with ${a}.` : "Tick two sims to compare them.");
  byId("unpick").hidden = !a;
  byId("compare").hidden = !b;
  if (b) byId("compare").href = `/compare?${new URLSearchParams({ a, b })}`;
}

async function showMore() {
  const list = listing;
  const wanted = list.shown + pageSize;
  byId("older").disabled = true;
  setText("sims-note", "Looking…");
  try {
    for (let requests = 0; list.next && list.shown < wanted && requests < maxRequests; requests++) {
      const { sims, next } = await call(list.next, { read: readPage, limitTime: true });
      if (list !== listing) return; // the filters have changed meanwhile
      Object.assign(list, { next, shown: list.shown + sims.length });
      byId("sims").append(...sims.map(simRow));
      showPicks();
    }
    const none = list.next ? "None found so far." : "No sims were found.";
    setText("sims-note", list.shown === 0 ? none : list.next ? `The newest ${count(list.shown, "sim")}` : count(list.shown, "sim"));
  } catch (failure) {
    if (list !== listing) return;
    setText("sims-note");
    throw failure;
  } finally {
    if (list === listing) Object.assign(byId("older"), { disabled: false, hidden: !list.next });
  }
}

function showNewest() {
  listing = { next: firstPage(), shown: 0 };
  byId("sims").replaceChildren();
  byId("older").hidden = true;
  return showMore();
}

// restorePicks leaves out a sim that is gone.
async function restorePicks() {
  const found = await Promise.allSettled(asked.getAll("pick").slice(0, 2).map((id) => call(`/v1/sims/${encodeURIComponent(id)}`)));
  for (const { value } of found) if (value) pick(value, true);
}

function applyFilters(event) {
  event.preventDefault();
  saveAddress();
  runAction(showNewest);
}

form.addEventListener("submit", applyFilters);
byId("state").addEventListener("change", applyFilters);
byId("older").addEventListener("click", () => runAction(showMore));
byId("unpick").addEventListener("click", () => {
  picks = [];
  saveAddress();
  showPicks();
});

document.title = "History · simfleet";
setText("deleted", sessionStorage.getItem("deleted") ?? "");
sessionStorage.removeItem("deleted");
fillFilters(form);
showPicks();
restorePicks();
runAction(showNewest);

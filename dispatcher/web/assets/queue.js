// The pool, the tiers and the live sims.

import { call, now, runAction, sleep } from "./api.js";
import { byId, element, facts, setText, updateChildren } from "./dom.js";
import { count, duration, expected, number, percent } from "./format.js";

const pollMillis = 2000;
const firstPage = "/v1/sims?limit=100";
// In a larger pool a cell stands for several slots.
const maxCells = 120;

function showPool(queue) {
  const all = Math.max(queue.slots, queue.nodes_needed);
  const perCell = Math.ceil(all / maxCells);
  const kind = (slot) => (slot >= queue.slots ? "wanted" : slot < queue.busy_slots ? "busy" : "idle");
  updateChildren(byId("slots"), Array.from({ length: all && Math.ceil(all / perCell) }, (_, i) => element("span", { className: kind(i * perCell) })));
  updateChildren(byId("pool"), facts([
    ["Busy slots", `${number(queue.busy_slots)} of ${number(queue.slots)}`],
    ["Nodes needed", number(queue.nodes_needed)],
    ["Pending chunks", number(queue.pending_chunks)],
    ["Set aside", queue.set_aside?.map((node) => `${node.name} (${node.reason})`).join(", ")],
  ]));
  byId("paused").hidden = !queue.paused;
}

function showTiers(tiers) {
  updateChildren(byId("tiers"), tiers.map((tier) => {
    const figures = facts([
      ["Waiting", number(tier.waiting)],
      ["Running", number(tier.running)],
      ["Busy slots", number(tier.busy_slots)],
      ["Backlog", duration(tier.backlog_seconds)],
      ["Goal to start", duration(tier.start_goal_seconds)],
      ["Longest wait", tier.waiting && duration(tier.longest_wait_seconds)],
      ["Last starts in", tier.expected_wait_seconds && duration(tier.expected_wait_seconds)],
    ]);
    return element("div", {}, element("h3", {}, tier.name), element("dl", { className: "facts" }, ...figures));
  }));
}

function outlook(sim) {
  const parts =
    sim.state === "queued"
      ? [sim.queue_position && `number ${number(sim.queue_position)}`, sim.expected_start && `starts ${expected(sim.expected_start, now())}`]
      : [percent(sim.progress), sim.expected_finish && `finishes ${expected(sim.expected_finish, now())}`];
  return parts.filter(Boolean).join(", ");
}

// pages has the path of the page that is shown, after those of the pages before it.
const pages = [firstPage];
let nextPage;

async function readPage(answer) {
  return {
    sims: await answer.json(),
    total: Number(answer.headers.get("Simfleet-Total")),
    next: answer.headers.get("Link")?.match(/<(.*)>/)[1],
  };
}

async function refreshSims() {
  const path = pages.at(-1);
  const { sims, total, next } = await call(path, { read: readPage, limitTime: true });
  if (path !== pages.at(-1)) return; // the user has turned the page meanwhile
  if (!sims.length && pages.length > 1) return turnBack(); // all of its sims have ended
  nextPage = next;
  byId("older").hidden = pages.length === 1;
  byId("newer").hidden = !next;
  setText("sims-note", total > sims.length ? `${number(sims.length)} of ${number(total)}, oldest first` : total ? "" : "None at the moment");
  showSims(sims);
}

function turnBack() {
  if (pages.length > 1) pages.pop();
  return refreshSims();
}

function turnForward() {
  if (nextPage) pages.push(nextPage);
  nextPage = undefined; // so that a double click turns one page
  return refreshSims();
}

function showSims(sims) {
  updateChildren(byId("sims"), sims.map((sim) => {
    const state = element("span", { className: "state" }, sim.state);
    state.dataset.state = sim.state;
    return element(
      "li",
      {},
      element("a", { href: `/sims/${sim.id}` }, sim.id),
      state,
      element("small", {}, `${sim.actors ? count(sim.actors, "actor") : count(sim.sets, "set")} · ${sim.options.tier} · `, element("bdi", {}, sim.options.user)),
      element("small", {}, outlook(sim)),
      element("progress", { max: 1, value: sim.progress, ariaLabel: sim.id }),
    );
  }));
}

byId("older").addEventListener("click", () => runAction(turnBack));
byId("newer").addEventListener("click", () => runAction(turnForward));

document.title = "Queue · simfleet";
runAction(async () => {
  for (;;) {
    const [queue] = await Promise.all([call("/v1/queue"), refreshSims()]);
    showPool(queue);
    showTiers(queue.tiers);
    await sleep(pollMillis);
    await new Promise(requestAnimationFrame); // pauses the polling while the tab is hidden
  }
});

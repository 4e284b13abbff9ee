// The pool, the tiers and the live sims.

import { call, now, runAction, sleep } from "./api.js";
import { byId, element, facts, setText, updateChildren } from "./dom.js";
import { count, duration, expected, number, percent } from "./format.js";

const pollMillis = 2000;
// The list costs the leader time for each sim, so a long one is asked for less often.
const pollMillisPerSim = 3;
const shownSims = 100;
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

function showSims(sims) {
  setText("sims-note", sims.length > shownSims ? `the oldest ${shownSims} of ${number(sims.length)}` : sims.length ? "" : "None at the moment");
  updateChildren(byId("sims"), sims.slice(0, shownSims).map((sim) => {
    const state = element("span", { className: "state" }, sim.state);
    state.dataset.state = sim.state;
    return element(
      "li",
      {},
      element("a", { href: `/sims/${sim.id}` }, sim.id),
      state,
      element("small", {}, `${count(sim.sets, "set")} · ${sim.options.tier} · `, element("bdi", {}, sim.options.user)),
      element("small", {}, outlook(sim)),
      element("progress", { max: 1, value: sim.progress, ariaLabel: sim.id }),
    );
  }));
}

document.title = "Queue · simfleet";
runAction(async () => {
  for (;;) {
    const [queue, sims] = await Promise.all([call("/v1/queue"), call("/v1/sims")]);
    showPool(queue);
    showTiers(queue.tiers);
    showSims(sims);
    await sleep(pollMillis + pollMillisPerSim * sims.length);
    await new Promise(requestAnimationFrame); // pauses the polling while the tab is hidden
  }
});

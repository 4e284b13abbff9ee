// The pool, the tiers, the users and the live sims.

import { call, now, readPage, runAction } from "./api.js";
import { byId, element, facts, setText, stateTag, updateChildren } from "./dom.js";
import { poll } from "./poll.js";
import { between, count, duration, expected, number, percent, simSize } from "./format.js";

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
  byId("alarms").hidden = !queue.alarms;
  byId("alarms").textContent = queue.alarms?.map((alarm) => `Trouble: ${alarm}.`).join(" ") ?? "";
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

function showUsers({ users, total }, slots) {
  byId("shares").hidden = users.length === 0;
  setText("users-note", total > users.length ? `The busiest ${users.length} of ${number(total)}` : "");
  updateChildren(byId("users"), users.map((row) => {
    // A node that is leaving still runs its chunk, but is no longer among the slots.
    const share = Math.min(row.busy_slots / (slots || 1), 1);
    return element(
      "li",
      {},
      element("bdi", {}, row.user),
      element("span", {}, `${share > 0 && share < 0.01 ? "under 1%" : percent(share)} of the pool`),
      element("small", {}, `${row.tier} · ${number(row.running)} running · ${number(row.waiting)} waiting`),
      element("small", {}, `${count(row.busy_slots, "slot")}, backlog ${duration(row.backlog_seconds)}`),
      element("progress", { max: 1, value: share, ariaLabel: row.user }),
    );
  }));
}

function outlook(sim) {
  const parts =
    sim.state === "queued"
      ? [
          `waiting for ${between(sim.submitted, now())}`,
          sim.queue_position && `number ${number(sim.queue_position)}`,
          sim.expected_start && `starts ${expected(sim.expected_start, now())}`,
        ]
      : [
          sim.started && `waited ${between(sim.submitted, sim.started)}`,
          `${percent(sim.progress)} done`,
          sim.expected_finish && `finishes ${expected(sim.expected_finish, now())}`,
        ];
  return parts.filter(Boolean).join(", ");
}

// pages has the path of the page that is shown, after those of the pages before it.
const pages = [firstPage];
let nextPage;

async function refreshSims() {
  const path = pages.at(-1);
  const { sims, total, next } = await call(path, { read: readPage, limitTime: true });
  if (path !== pages.at(-1)) return; // the user has turned the page meanwhile
  if (!sims.length && pages.length > 1) return turnBack(); // all of its sims have ended
  nextPage = next;
  byId("older").hidden = pages.length === 1;
  byId("newer").hidden = !next;
  setText("sims-note", total > sims.length ? `Page ${pages.length}: ${number(sims.length)} of ${number(total)}, oldest first` : total ? "" : "None at the moment");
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
    return element(
      "li",
      {},
      element("a", { href: `/sims/${sim.id}` }, sim.id),
      stateTag(sim.state),
      element("small", {}, `${simSize(sim)} · ${sim.options.tier} · `, element("bdi", {}, sim.options.user)),
      element("small", {}, outlook(sim)),
      element("progress", { max: 1, value: sim.progress, ariaLabel: sim.id }),
    );
  }));
}

byId("older").addEventListener("click", () => runAction(turnBack));
byId("newer").addEventListener("click", () => runAction(turnForward));

document.title = "Queue · simfleet";
poll(async () => {
  const [queue, users] = await Promise.all([call("/v1/queue"), call("/v1/queue/users"), refreshSims()]);
  showPool(queue);
  showTiers(queue.tiers);
  showUsers(users, queue.slots);
  return pollMillis;
});

// What sims have cost, by user and by day, and how much of today's budgets is spent.

import { call, runAction } from "./api.js";
import { byId, element, setText } from "./dom.js";
import { fillFilters, keepInAddress } from "./filters.js";
import { clock, nodeSeconds, number } from "./format.js";

const form = byId("filters");
let latestQuery;

function table(header, rows) {
  const line = (tag) => (cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element("table", {}, element("thead", {}, line("th")(header)), element("tbody", {}, ...rows.map(line("td"))));
}

const account = ({ user, tier }) => element("span", {}, element("bdi", {}, user), " ", element("small", {}, tier));
const costHeader = ["Sims", "Node-seconds", "Iterations"];
const cost = (row) => [number(row.sims), nodeSeconds(row.node_seconds), number(row.iterations)];

function budgetRow(budget) {
  const { used_node_seconds: used, limit_node_seconds: limit } = budget;
  const spent = used >= limit;
  return element(
    "li",
    { className: spent ? "spent" : "" },
    account(budget),
    element("span", {}, `${nodeSeconds(used)} of ${number(limit)}`),
    element("small", {}, spent ? "Spent: new sims are refused" : `${nodeSeconds(limit - used)} left`),
    element("small", {}, `Renews ${clock(budget.renews)}`),
    element("progress", { max: limit, value: used, ariaLabel: budget.user }),
  );
}

async function show() {
  const query = (latestQuery = keepInAddress(form));
  for (const id of ["today", "by-user", "by-day", "truncated"]) byId(id).hidden = true;
  const report = await call(`/v1/usage?${query}`);
  if (query !== latestQuery) return;
  setText("period", `${report.since} to ${report.until}`);
  byId("budgets").replaceChildren(...report.budgets.map(budgetRow));
  const users = report.users.map((row) => [account(row), ...cost(row)]);
  byId("users").replaceChildren(users.length > 0 ? table(["User", ...costHeader], users) : element("p", { className: "quiet" }, "No sims ran on these days."));
  const dayAndUser = (row) => element("span", {}, element("time", {}, row.day), " ", account(row));
  byId("days").replaceChildren(table(["Day and user", ...costHeader], report.days.map((row) => [dayAndUser(row), ...cost(row)])));
  byId("truncated").hidden = !report.truncated;
  byId("today").hidden = report.budgets.length === 0;
  byId("by-user").hidden = false;
  byId("by-day").hidden = report.days.length === 0;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  runAction(show);
});

document.title = "Usage · simfleet";
fillFilters(form);
runAction(show);

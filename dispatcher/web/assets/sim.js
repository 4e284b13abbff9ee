// One sim. All that it shows comes from the dispatcher, so a reload loses nothing.

import { call, now, runAction, signedIn } from "./api.js";
import { byId, element, facts, setText, updateChildren } from "./dom.js";
import { poll, wake } from "./poll.js";
import { rankingRows } from "./ranking.js";
import { between, clock, count, engineName, expected, nodeSeconds, number, percent, shortHash, simSize } from "./format.js";
import { forgetSim } from "./recent.js";
import { showSearch } from "./search.js";
import { detailCards } from "./tables.js";

const shownSets = 10;
const shownChunks = 12;
// The log follows new output while it is scrolled to within this distance of its end.
const logEndPixels = 8;
const notFound = 404;
const conflict = 409;
// How often a failed or cancelled sim is asked for, since it can be retried from elsewhere, and one whose webhook is pending.
const stoppedPollMillis = 3000;

const segment = location.pathname.split("/").pop();
const path = `/v1/sims/${segment}`;
// The form sends a user here with ?earlier if their submission has started nothing.
const isEarlier = new URLSearchParams(location.search).has("earlier");
const ended = ({ state }) => ["done", "failed", "cancelled"].includes(state);

const editLink = (id, line) => `/?${new URLSearchParams({ from: id, ...(line && { line }) })}`;

// A retry starts a sim's times afresh.
const timeTaken = ({ submitted, ended, retries }) => `${between(submitted, ended)}${retries ? " after the retry" : ""}`;

function headline(status) {
  switch (status.state) {
    case "submitting":
      return "Waiting for its input";
    case "queued":
      return status.queue_position ? `Number ${number(status.queue_position)} in the queue` : "In the queue";
    case "running":
      return `${percent(status.progress)} done`;
    case "merging":
      return "Writing the report";
    case "done":
      return status.result.verdict ?? `Done in ${timeTaken(status)}`;
    default:
      return status.rejected ? "SimC found a mistake in the input" : `Stopped at ${percent(status.progress)}`;
  }
}

function earlierNotice({ submitted, engine }) {
  const when = new Date(submitted).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const where = engine ? `the engine ${engineName(engine)}` : "the nodes' own SimC";
  return `Nothing new was started: this is the earlier sim of that ID, from ${when}, on ${where}. To run it afresh, give it another ID or none.`;
}

const withDetail = (text, detail) => element("span", { className: "detailed" }, text, " ", element("small", {}, detail));

// The share is rounded down, so that only a sim that ran nothing reads 100%.
const reused = ({ iterations, share }) => (iterations ? withDetail(`${Math.floor(1000 * share) / 10}%`, count(iterations, "iteration")) : "nothing");

const webhookState = ({ state, error = "" }) => withDetail(state, state === "delivered" ? "" : error);

function showStatus(status) {
  const { state, options } = status;
  document.title = `${state === "done" ? "Done" : headline(status)} · ${status.id} · simfleet`;
  setText("id", status.id);
  setText("state", state);
  byId("state").dataset.state = state;
  const described = [
    options.top_gear && "Top Gear",
    (status.sets || status.actors || status.choices) && simSize(status),
    options.smart && `${status.choices ? "search" : "smart"}, ${count(options.top, "winner")}`,
    options.target_error && `${options.target_error}% error`,
    options.iterations && count(options.iterations, "iteration"),
    options.tier,
    options.user,
  ];
  setText("options", described.filter(Boolean).join(" · "));
  setText("label-text", options.label);
  setText("earlier", isEarlier ? earlierNotice(status) : "");
  setText("headline", headline(status));
  setText("reason", state === "failed" ? status.reason : "");
  setText("note", state === "cancelled" ? status.reason : status.note);
  byId("standing").hidden = false;
  byId("progress").value = status.progress;
  byId("progress").classList.toggle("stopped", ended(status));
  byId("progress").hidden = state === "done" || Boolean(status.rejected);
  const underway = state !== "done" && status.round_sets > 0;
  updateChildren(byId("facts"), facts([
    [status.retries ? "Retried" : "Submitted", status.submitted && clock(status.submitted)],
    ["Done in", status.result?.verdict && timeTaken(status)],
    ["Starts", expected(status.expected_start, now())],
    ["Finishes", expected(status.expected_finish, now())],
    ["Round", underway && options.smart && status.round > 0 && number(status.round)],
    [status.actors ? "Actors done" : "Sets done", underway && `${number(status.round_sets_done)} of ${number(status.round_sets)}`],
    ["Chunks done", number(status.chunks_done)],
    [status.actors ? "Failed actors" : "Failed sets", status.result?.failed_count && number(status.result.failed_count)],
    ["Engine", status.engine && withDetail(status.engine.name, shortHash(status.engine))],
    ["Node-seconds", status.usage?.node_seconds && nodeSeconds(status.usage.node_seconds)],
    ["Iterations run", status.usage?.iterations && number(status.usage.iterations)],
    ["Reused", status.result?.reuse && reused(status.result.reuse)],
    ["Webhook", status.webhook && webhookState(status.webhook)],
  ]));
}

function showActions(status) {
  byId("cancel").hidden = ended(status);
  byId("actions").hidden = byId("removal").hidden = !ended(status);
  byId("compare").href = `/history?${new URLSearchParams({ pick: status.id })}`;
  byId("retry").hidden = !ended(status) || status.state === "done" || Boolean(status.rejected);
  byId("edit").href = editLink(status.id);
  byId("edit").classList.toggle("primary", Boolean(status.rejected));
}

function showChunks({ attempts = [], actors }) {
  byId("flight").hidden = attempts.length === 0;
  setText("chunks-note", attempts.length > shownChunks ? `${shownChunks} of ${number(attempts.length)}` : "");
  const runningFirst = attempts.toSorted((a, b) => b.running - a.running || a.chunk - b.chunk);
  updateChildren(byId("chunks"), runningFirst.slice(0, shownChunks).map((a) => {
    const work = [a.baseline && "baseline", a.sets > 0 && count(a.sets, actors ? "actor" : "set"), a.attempt > 1 && `attempt ${a.attempt}`];
    return element(
      "li",
      {},
      element("strong", {}, `Chunk ${a.chunk}`),
      element("bdi", {}, a.running ? (a.node ?? "starting") : "waits for a slot"),
      element("progress", { max: 1, value: a.progress, ariaLabel: `Chunk ${a.chunk}` }),
      element("small", {}, work.filter(Boolean).join(", ")),
    );
  }));
}

function failedSet(id, { name, error }) {
  const line = /\(line (\d+): /.exec(error)?.[1];
  return [element("bdi", {}, name), ` failed: ${error} `, line ? element("a", { href: editLink(id, line) }, `Edit line ${line}`) : ""];
}

// showNotices lists the notices about the input, or those of the result, which include them.
function showNotices({ id, result }, aboutInput) {
  const failed = result?.failed_sets.map((set) => failedSet(id, set)) ?? [];
  const notices = result?.warnings ?? aboutInput;
  const items = [...failed, ...notices.map((text) => [text])];
  byId("troubles").hidden = items.length === 0;
  updateChildren(byId("notices"), items.map((parts) => element("li", {}, ...parts)));
}

function showRanking(title, ranking, sets) {
  const top = ranking.top.filter((row, i) => i < shownSets || row.winner);
  byId("ranking").hidden = top.length === 0 && !ranking.baseline;
  setText("ranking-title", title);
  const extent = sets > 0 ? ` · best ${top.length} of ${count(sets, ranking.of_actors ? "actor" : "set")}` : "";
  const order = ranking.scenarios ? `score: the weighted mean of the gains in ${ranking.metric}` : `${ranking.metric}, ${ranking.lower_is_better ? "lower" : "higher"} is better`;
  setText("ranking-note", order + extent);
  // The actor that the others are compared with may have a row already.
  const baseline = (ranking.of_actors && top.find((row) => row.name === ranking.baseline?.name)) || ranking.baseline;
  updateChildren(byId("leaders"), rankingRows({ ...ranking, top, baseline }));
}

function showLog(tails) {
  const log = byId("log");
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < logEndPixels;
  byId("output").hidden = tails.length === 0;
  updateChildren(log, tails.flatMap((tail) => [
    element("b", {}, `Chunk ${tail.chunk} on ${tail.node}${tail.running ? "" : ", finished"}`),
    element("samp", {}, tail.text.trim()),
  ]));
  if (atEnd) log.scrollTop = log.scrollHeight;
}

const share = () => call(`${path}/share`, { method: "POST" });

// A link for others starts with the cluster's public URL, if it has one.
async function sharedLink() {
  const answer = await share();
  return answer.url ?? new URL(answer.path, location.href).href;
}

// A link cannot carry the token, so with one the report opens through its shared link.
async function linkToReports() {
  byId("report").href = signedIn() ? (await share()).path : `${path}/files/index.html`;
  byId("simc-report").href = new URL("simc.html", byId("report").href);
}

async function showResult({ result }) {
  showRanking(result.total_sets > 0 ? "Ranking" : "Result", result, result.total_sets - result.failed_count);
  showSearch(result.search);
  byId("tables").replaceChildren(...detailCards(result.details));
  await linkToReports();
  byId("simc-report").hidden = !result.files.includes("simc.html");
  byId("save-best").hidden = !result.files.includes("best.simc");
  byId("files").replaceChildren(...result.files.map((name) => element("button", { id: name, className: "link", type: "button" }, name)));
  for (const name of result.files) onClick(name, () => save(`files/${name}`, name));
  byId("report").hidden = byId("share").hidden = byId("revoke").hidden = byId("files").hidden = false;
}

// save downloads a file through call, because a plain link could not send the token.
async function save(route, name) {
  const href = URL.createObjectURL(await call(`${path}/${route}`, { read: (answer) => answer.blob() }));
  element("a", { href, download: `${byId("id").textContent}-${name}` }).click();
  URL.revokeObjectURL(href);
}

// updateFrontRunners shows the best sets so far, and returns how many finished chunks that ranking covers.
async function updateFrontRunners() {
  try {
    const leaders = await call(`${path}/leaders`);
    showRanking(leaders.sets > 0 ? "Leaders so far" : "Baseline so far", leaders, leaders.sets);
    return leaders.chunks;
  } catch (refusal) {
    if (refusal.status === conflict) return 0; // the sim has just ended
    throw refusal;
  }
}

// shown is what the page has fetched already. ranked and logged count the finished chunks that the front-runners
// and the log cover.
let shown = {};

// refresh is one step of the poll. It fetches the front-runners and the log only when they may have changed and
// the tab is visible.
async function refresh() {
  const status = await call(`${path}?wait=${shown.live ? (document.hidden ? "5s" : "1s") : "0s"}`);
  if (status.retries !== shown.retries) {
    shown = { retries: status.retries, notices: shown.notices };
    byId("ranking").hidden = true; // the sim may start over
  }
  shown.live = !ended(status);
  showStatus(status);
  showActions(status);
  showChunks(status);
  if (status.result) shown.result ??= await showResult(status).then(() => true);
  else if (status.state !== "submitting") shown.notices ??= await call(`${path}/notices`);
  showNotices(status, shown.notices ?? []);
  if (shown.live && document.hidden) return 0;

  if (shown.live && (shown.ranked ?? 0) < status.chunks_done) shown.ranked = await updateFrontRunners();
  if (shown.live ? (shown.logged ?? 0) !== status.chunks_done || status.attempts?.some((a) => a.node) : !shown.lastLog) {
    showLog(await call(`${path}/tail`));
    Object.assign(shown, { logged: status.chunks_done, lastLog: !shown.live });
  }
  if (shown.live) return 0; // the next request does the waiting
  if (status.state !== "done" || status.webhook?.state === "pending") return stoppedPollMillis;
}

function onClick(id, action) {
  byId(id).addEventListener("click", async () => {
    byId(id).disabled = true;
    await runAction(action);
    byId(id).disabled = false;
  });
}

onClick("cancel", () => call(`${path}/cancel`, { method: "POST" }));

onClick("retry", async () => {
  await call(`${path}/retry`, { method: "POST" });
  wake();
});

onClick("share", async () => {
  const audience = "Anyone who has this link can read the report and its files, the input too.";
  byId("link").value = await sharedLink();
  setText("shared-note", audience);
  setText("removal-note");
  byId("shared").hidden = false;
  byId("link").select();
  // Browsers offer no clipboard over plain HTTP, and then the selection has to do.
  await navigator.clipboard?.writeText(byId("link").value).then(() => setText("shared-note", `Copied. ${audience}`), () => {});
});

onClick("revoke", async () => {
  await call(`${path}/share`, { method: "DELETE" });
  byId("shared").hidden = true;
  await linkToReports();
  setText("removal-note", "The links that were given out no longer work. Share makes a new one.");
});

byId("delete").addEventListener("click", () => byId("confirm").showModal());
onClick("confirm-delete", async () => {
  const id = byId("id").textContent;
  byId("confirm").close();
  setText("removal-note", "Deleting…");
  try {
    // A large sim has many files, and takes longer than other calls may.
    await call(path, { method: "DELETE", limitTime: false });
  } catch (refusal) {
    setText("removal-note");
    if (refusal.status !== notFound) throw refusal; // or else an earlier try has deleted it
  }
  forgetSim(id);
  sessionStorage.setItem("deleted", `The sim ${id} is deleted.`);
  location.replace("/history");
});

onClick("save-best", () => save("files/best.simc", "best.simc"));
onClick("whole-log", () => save("log", "log.txt"));

setText("id", decodeURIComponent(segment));
if (isEarlier) history.replaceState(null, "", location.pathname); // so that a copy of the address does not say so
poll(refresh);

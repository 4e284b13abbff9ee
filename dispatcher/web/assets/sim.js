// One sim. All that it shows comes from the dispatcher, so a reload loses nothing.

import { call, now, runAction, signedIn } from "./api.js";
import { byId, element, facts, setText, updateChildren } from "./dom.js";
import { rankingRows } from "./ranking.js";
import { clock, count, duration, expected, number, percent } from "./format.js";
import { detailCards } from "./tables.js";

const shownSets = 10;
const shownChunks = 12;
// The log follows new output while it is scrolled to within this distance of its end.
const logEndPixels = 8;
const conflict = 409;

const segment = location.pathname.split("/").pop();
const path = `/v1/sims/${segment}`;
const ended = ({ state }) => ["done", "failed", "cancelled"].includes(state);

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
      return `Done in ${duration((Date.parse(status.ended) - Date.parse(status.submitted)) / 1000)}`;
    default:
      return `Stopped at ${percent(status.progress)}`;
  }
}

function showStatus(status) {
  const { state, options } = status;
  document.title = `${headline(status)} · ${status.id} · simfleet`;
  setText("id", status.id);
  setText("state", state);
  byId("state").dataset.state = state;
  const described = [
    status.sets > 0 && count(status.sets, "set"),
    status.actors && count(status.actors, "actor"),
    options.smart && `smart, ${count(options.top, "winner")}`,
    options.target_error && `${options.target_error}% error`,
    options.iterations && count(options.iterations, "iteration"),
    options.tier,
    options.user,
  ];
  setText("options", described.filter(Boolean).join(" · "));
  setText("headline", headline(status));
  setText("reason", state === "failed" ? status.reason : "");
  setText("note", state === "cancelled" ? status.reason : status.note);
  byId("standing").hidden = false;
  byId("progress").value = status.progress;
  byId("progress").classList.toggle("stopped", ended(status));
  byId("progress").hidden = state === "done";
  byId("cancel").hidden = ended(status);
  byId("retry").hidden = !ended(status) || state === "done" || Boolean(status.rejected);
  const underway = state !== "done" && status.round_sets > 0;
  updateChildren(byId("facts"), facts([
    ["Submitted", status.submitted && clock(status.submitted)],
    ["Starts", expected(status.expected_start, now())],
    ["Finishes", expected(status.expected_finish, now())],
    ["Round", underway && options.smart && number(status.round)],
    [status.actors ? "Actors done" : "Sets done", underway && `${number(status.round_sets_done)} of ${number(status.round_sets)}`],
    ["Chunks done", number(status.chunks_done)],
    [status.actors ? "Failed actors" : "Failed sets", status.result?.failed_count && number(status.result.failed_count)],
  ]));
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

function showNotices({ id, result }) {
  const failed = result?.failed_sets.map((set) => [element("bdi", {}, set.name), ` failed: ${set.error}`]) ?? [];
  const notices = result?.warnings ?? JSON.parse(sessionStorage.getItem(`notices ${id}`)) ?? [];
  const items = [...failed, ...notices.map((text) => [text])];
  byId("troubles").hidden = items.length === 0;
  updateChildren(byId("notices"), items.map((parts) => element("li", {}, ...parts)));
}

function showRanking(title, ranking, sets) {
  const top = ranking.top.slice(0, shownSets);
  byId("ranking").hidden = top.length === 0 && !ranking.baseline;
  setText("ranking-title", title);
  const extent = sets > 0 ? ` · best ${top.length} of ${count(sets, ranking.of_actors ? "actor" : "set")}` : "";
  setText("ranking-note", `${ranking.metric}, ${ranking.lower_is_better ? "lower" : "higher"} is better${extent}`);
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

const sharedLink = async () => new URL((await call(`${path}/share`, { method: "POST" })).path, location.href).href;

// A link cannot carry the token, so with one the report opens through its shared link.
async function showResult({ result }) {
  showRanking(result.total_sets > 0 ? "Ranking" : "Result", result, result.total_sets - result.failed_count);
  byId("tables").replaceChildren(...detailCards(result.details));
  byId("report").href = signedIn() ? await sharedLink() : `${path}/files/index.html`;
  byId("simc-report").href = new URL("simc.html", byId("report").href);
  byId("simc-report").hidden = !result.files.includes("simc.html");
  byId("files").replaceChildren(...result.files.map((name) => element("button", { id: name, className: "link", type: "button" }, name)));
  for (const name of result.files) onClick(name, () => save(`files/${name}`, name));
  byId("outcome").hidden = byId("files").hidden = false;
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

// follow shows the sim until it has ended. It fetches the front-runners and the log only when they may have
// changed and the tab is visible.
async function follow() {
  let ranked = 0;
  let logged = 0;
  for (let wait = "0s"; ; wait = document.hidden ? "5s" : "1s") {
    const status = await call(`${path}?wait=${wait}`);
    showStatus(status);
    showChunks(status);
    showNotices(status);
    if (status.result) await showResult(status);
    if (document.hidden && !ended(status)) continue;
    if (!ended(status) && ranked < status.chunks_done) ranked = await updateFrontRunners();
    if (ended(status) || logged !== status.chunks_done || status.attempts?.some((a) => a.node)) {
      showLog(await call(`${path}/tail`));
      logged = status.chunks_done;
    }
    if (ended(status)) return;
  }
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
  showStatus(await call(`${path}/retry`, { method: "POST" }));
  byId("ranking").hidden = true; // the sim may start over
  runAction(follow);
});

onClick("share", async () => {
  const audience = "Anyone who has this link can read the report and its files, the input too.";
  byId("link").value = await sharedLink();
  setText("shared-note", audience);
  byId("shared").hidden = false;
  byId("link").select();
  // Browsers offer no clipboard over plain HTTP, and then the selection has to do.
  await navigator.clipboard?.writeText(byId("link").value).then(() => setText("shared-note", `Copied. ${audience}`), () => {});
});

onClick("whole-log", () => save("log", "log.txt"));

setText("id", decodeURIComponent(segment));
runAction(follow);

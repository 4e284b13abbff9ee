// The form for a new sim. With ?from=ID it starts from that sim's input and options, and &line=N selects a line.

import { call, runAction } from "./api.js";
import { byId, element, setText, updateChildren } from "./dom.js";
import { loadEngines, showEngine } from "./engines.js";
import { listGear, listGearSoon } from "./gear.js";
import { poll } from "./poll.js";
import { recent, remember, rememberSender, sender } from "./recent.js";
import { clock, count, duration, simSize } from "./format.js";

const form = byId("submission");
const input = byId("input");
const idLength = 12;
// How many lines stay in view above a line that is at fault.
const linesAboveError = 2;
// A text field with more than this makes the browser crawl.
const maxEditableBytes = 2 << 20;
// After this long, a submission says how long it has waited.
const slowSeconds = 3;
// file, if there is one, is the input in place of the text.
let file;
// unanswered is the last submission, unless it is known to have been accepted.
let unanswered;

function choose(chosen) {
  file = chosen;
  input.hidden = Boolean(file);
  byId("chosen").hidden = !file;
  byId("chosen-name").textContent = file ? `${file.name} (${count(file.size, "byte")})` : "";
  byId("file").value = ""; // so that the same file can be chosen again after an edit
  setText("refusal");
  listGear(inputBody);
}

function showSmart() {
  const smart = byId("smart").checked || byId("top-gear").checked;
  byId("top-field").hidden = byId("top").disabled = !smart;
  byId("target-error").placeholder = smart ? "0.05" : "from input";
  byId("iterations").placeholder = smart ? "as needed" : "from input";
}

function showRecent() {
  byId("submitted").hidden = recent().length === 0;
  updateChildren(byId("recent"), recent().map(({ id, label, time }) =>
    element("li", { className: "spread" }, element("a", { href: `/sims/${id}` }, id), element("small", {}, element("bdi", {}, label), ` · ${clock(time)}`)),
  ));
}

// offerTiers lists the tiers, and selects one of them or else the default.
function offerTiers(names, chosen) {
  byId("tier").replaceChildren(new Option("default", ""), ...names.map((name) => new Option(name, name, false, name === chosen)));
}

// showOptions fills in a sim's options, which may be before the list of tiers has loaded.
function showOptions({ smart, tier = "", ...others }) {
  byId("smart").checked = Boolean(smart);
  for (const name of ["top_gear", "no_enchant_copy"]) form.elements[name].checked = Boolean(others[name]);
  const names = [...byId("tier").options].map((option) => option.value);
  offerTiers([...new Set([...names, tier])].filter(Boolean), tier);
  for (const name of ["top", "target_error", "iterations", "chunk_size", "user", "lock", "leave_out", "label", "webhook"]) form.elements[name].value = others[name] ?? "";
  if (tier || others.user || others.webhook) byId("more").open = true;
  showEngine(others);
  showSmart();
}

// The page chooses the ID, so that a retry cannot create a second sim.
function newID() {
  const letters = "abcdefghijklmnopqrstuvwxyz234567";
  return Array.from(crypto.getRandomValues(new Uint8Array(idLength)), (n) => letters[n % letters.length]).join("");
}

// submissionQuery returns the form's options. A submission that repeats an unanswered one gets the same ID.
function submissionQuery() {
  const query = new URLSearchParams();
  for (const [name, value] of new FormData(form)) {
    // A number field accepts spellings such as 1e3, which the API does not.
    if (value !== "") query.set(name, form.elements[name].type === "number" ? Number(value) : value);
  }
  // Reuse does not make it another sim, and its default may load between two tries.
  const options = JSON.stringify([...query].filter(([name]) => name !== "reuse"));
  const source = file ?? input.value;
  if (unanswered?.options !== options || unanswered.source !== source) unanswered = { options, source, id: newID() };
  if (!query.has("id")) query.set("id", unanswered.id);
  return query;
}

// inputBody returns the text, or the chosen file's bytes undecoded: the dispatcher handles gzip and UTF-16.
async function inputBody() {
  if (!file) return input.value;
  return file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} cannot be read, or has changed since you chose it: choose it again`);
  });
}

function selectLine(line) {
  const lines = input.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  input.focus({ preventScroll: true });
  input.setSelectionRange(start, start + (lines[line - 1] ?? "").length);
  input.scrollTop = (line - 1 - linesAboveError) * parseFloat(getComputedStyle(input).lineHeight);
}

async function submit(signal) {
  const status = await call(`/v1/sims?${submissionQuery()}`, { method: "POST", body: await inputBody(), signal });
  unanswered = undefined;
  remember({ id: status.id, label: [status.options.label, file?.name, simSize(status)].filter(Boolean).join(", "), time: status.submitted });
  location.assign(`/sims/${status.id}${status.earlier ? "?earlier" : ""}`);
}

// whileSending runs send, and meanwhile shows the wait and a button that aborts the signal which send is given.
async function whileSending(send) {
  const stopper = new AbortController();
  const began = performance.now();
  const ticker = setInterval(() => {
    const seconds = (performance.now() - began) / 1000;
    if (seconds >= slowSeconds) setText("sending", `Sending the input. No answer after ${duration(seconds)}.`);
  }, 1000);
  byId("stop").onclick = () => stopper.abort(new Error("Stopped waiting. The sim may have been accepted: Run sim then opens it, and makes no second one."));
  setText("sending", "Sending the input…");
  byId("run").disabled = true;
  byId("stop").hidden = false;
  await runAction(() => send(stopper.signal));
  clearInterval(ticker);
  setText("sending");
  byId("run").disabled = false;
  byId("stop").hidden = true;
}

// startFrom fills the form from an earlier sim. It selects the given line, or else the one that SimC rejected.
async function startFrom(id, askedLine) {
  const path = `/v1/sims/${encodeURIComponent(id)}`;
  const status = await call(path);
  const saved = await call(`${path}/files/input.txt`, { read: (answer) => answer.blob() });
  const editable = saved.size <= maxEditableBytes;
  // Nothing waits after this, so the form fills in at once, and never over what the user types meanwhile.
  const text = editable ? await saved.text() : "";
  // After Back or a reload, the user's own changes to the options and the input stay.
  if (!history.state) showOptions({ ...status.options, user: sender().user || status.options.user });
  if (input.value || file) return;

  const line = askedLine || status.line;
  const failedSet = status.result?.failed_sets.find((set) => set.error.includes(`(line ${line}: `));
  setText("mistake", failedSet ? `${failedSet.name} failed: ${failedSet.error}` : status.rejected ? status.reason : "");
  if (!editable) {
    choose(new File([saved], `${status.id}-input.txt`));
    setText("source", `The input of ${status.id} is too long to edit here. You can run it with other options.`);
    return;
  }
  input.value = text;
  listGear(inputBody);
  setText("source", `The input and options of ${status.id}. Running them makes a new sim.`);
  if (line) selectLine(line);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  await whileSending(submit);
  const line = /^line (\d+):/.exec(byId("refusal").textContent);
  if (line && !file) selectLine(Number(line[1]));
});

// A browser cannot point at a faulty field that is folded away.
byId("more").addEventListener("invalid", () => (byId("more").open = true), { capture: true });
form.addEventListener("dragover", (event) => {
  if (event.dataTransfer.types.includes("Files")) event.preventDefault();
});
form.addEventListener("drop", (event) => {
  if (event.dataTransfer.files.length === 0) return;
  event.preventDefault();
  choose(event.dataTransfer.files[0]);
});
byId("choose").addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", (event) => choose(event.target.files[0]));
byId("unchoose").addEventListener("click", () => choose());
for (const name of ["smart", "top-gear"]) byId(name).addEventListener("change", showSmart);
for (const name of ["top-gear", "no-enchant-copy"]) byId(name).addEventListener("change", () => listGear(inputBody));
input.addEventListener("input", () => listGearSoon(inputBody));
for (const name of ["user", "tier"]) byId(name).addEventListener("change", () => rememberSender({ [name]: byId(name).value }));
// Going back restores the page without running this again, and without a change event.
addEventListener("pageshow", showSmart);
addEventListener("pageshow", showRecent);
addEventListener("pageshow", () => listGear(inputBody));
// Another tab has submitted a sim.
addEventListener("storage", showRecent);
// On Back, a browser restores neither the tier, whose choices come later, nor what a script has filled in. So the
// page's entry in the history keeps the options.
const keepOptions = () => history.replaceState(Object.fromEntries(new FormData(form)), "");
form.addEventListener("change", keepOptions);
form.addEventListener("submit", keepOptions);

document.title = "New sim · simfleet";
showOptions(history.state ?? sender());
poll(async () => {
  const { tiers } = await call("/v1/queue");
  offerTiers(tiers.map(({ name }) => name), byId("tier").value);
  await loadEngines();
});

const asked = new URLSearchParams(location.search);
if (asked.has("from")) runAction(() => startFrom(asked.get("from"), Number(asked.get("line"))));

// The form for a new sim.

import { call, runAction } from "./api.js";
import { byId, element, setText, updateChildren } from "./dom.js";
import { recent, remember } from "./recent.js";
import { clock, count } from "./format.js";

const form = byId("submission");
const input = byId("input");
const idLength = 12;
// How many lines stay in view above a line that the dispatcher refused.
const linesAboveError = 2;
// file, if there is one, is the input in place of the text.
let file;

function choose(chosen) {
  file = chosen;
  input.hidden = Boolean(file);
  byId("chosen").hidden = !file;
  byId("chosen-name").textContent = file ? `${file.name} (${count(file.size, "byte")})` : "";
  byId("file").value = ""; // so that the same file can be chosen again after an edit
  setText("refusal");
}

function showSmart() {
  const smart = byId("smart").checked;
  byId("top-field").hidden = byId("top").disabled = !smart;
  byId("target-error").placeholder = smart ? "0.05" : "from input";
  byId("iterations").placeholder = smart ? "as needed" : "from input";
}

function showRecent() {
  byId("history").hidden = recent().length === 0;
  updateChildren(byId("recent"), recent().map(({ id, label, time }) =>
    element("li", { className: "spread" }, element("a", { href: `/sims/${id}` }, id), element("small", {}, element("bdi", {}, label), ` · ${clock(time)}`)),
  ));
}

// The page chooses the ID, so that a retry cannot create a second sim.
function newID() {
  const letters = "abcdefghijklmnopqrstuvwxyz234567";
  return Array.from(crypto.getRandomValues(new Uint8Array(idLength)), (n) => letters[n % letters.length]).join("");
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

async function submit() {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value !== ""));
  if (!query.has("id")) query.set("id", newID());
  const status = await call(`/v1/sims?${query}`, { method: "POST", body: await inputBody() });
  // Only this answer has the notices, until the sim is done.
  sessionStorage.setItem(`notices ${status.id}`, JSON.stringify(status.notices ?? []));
  remember({ id: status.id, label: [file?.name, status.actors ? count(status.actors, "actor") : count(status.sets, "set")].filter(Boolean).join(", "), time: status.submitted });
  location.assign(`/sims/${status.id}`);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  byId("run").disabled = true;
  await runAction(submit);
  byId("run").disabled = false;
  const line = /^line (\d+):/.exec(byId("refusal").textContent);
  if (line && !file) selectLine(Number(line[1]));
});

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
byId("smart").addEventListener("change", showSmart);
// Going back restores the page without running this again, and without a change event.
addEventListener("pageshow", showSmart);
addEventListener("pageshow", showRecent);

document.title = "New sim · simfleet";
runAction(async () => {
  const { tiers } = await call("/v1/queue");
  byId("tier").append(...tiers.map(({ name }) => element("option", { value: name }, name)));
});

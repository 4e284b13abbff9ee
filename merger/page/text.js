// The report's data, and the ways to put it on the page. Users' text only ever becomes text nodes.

const $ = (selector) => document.querySelector(selector);

let sim;
try {
  sim = JSON.parse($("script.overview").textContent);
} catch {
  $("#loading").textContent = "This file is incomplete. Fetch the report again.";
  await new Promise(() => {}); // stops the script, since a module cannot return early
}
const { summary, race } = sim;
const { baseline } = summary;
const noun = summary.of_actors ? "actor" : "set";
const rankedCount = summary.total_sets - summary.failed_count;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function show(selector, ...children) {
  const node = $(selector);
  node.hidden = false;
  if (children.length > 0) node.replaceChildren(...children);
  return node;
}

function button(label, onClick, className = "") {
  const node = Object.assign(element("button", className, label), { type: "button" });
  node.addEventListener("click", onClick);
  return node;
}

// copyButton copies what text() returns. It uses execCommand, because a sandboxed page may not use
// navigator.clipboard. If the browser refuses that too, the text stays on the page to be copied by hand.
function copyButton(label, text, className) {
  const node = button(label, () => {
    const box = Object.assign(element("textarea", "by-hand"), { value: text(), readOnly: true, ariaLabel: label });
    node.parentElement.querySelector(".by-hand")?.remove();
    node.after(box);
    box.focus({ preventScroll: true });
    box.select();
    if (!document.execCommand("copy")) return;
    box.remove();
    node.focus({ preventScroll: true });
    node.textContent = "Copied";
    node.addEventListener("blur", () => node.textContent = label, { once: true });
  }, className);
  node.ariaLive = "polite";
  return node;
}

const facts = (pairs) => pairs.flatMap(([term, value]) => [element("dt", "", term), element("dd", "", value)]);

// Characters that are invisible, or that reorder their neighbours, appear as escapes.
const visible = (text) => text.replace(/(?![\t\n])[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
  (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
// isolated keeps right-to-left text from reordering what stands around it.
const isolated = (text, className = "") => element("bdi", className, visible(text));

// titled turns one of SimC's tokens, such as frost_bolt, into words.
const titled = (token) => token.replaceAll("_", " ").replace(/(?<=^| )(?!(?<= )(?:of|the) )[a-z]/g, (letter) => letter.toUpperCase());
const shortened = (text, length) => text.length > length ? text.slice(0, length).toWellFormed() + "…" : text;

const decimals = (digits, more) =>
  new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits, ...more }).format;
const whole = decimals(0);
const [hundredths, signedHundredths] = [decimals(2), decimals(2, { signDisplay: "exceptZero" })];
const percent = (x) => hundredths(x) + "%";
const signedPercent = (x) => signedHundredths(x).replace("-", "−") + "%";
const plural = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;

const [smallMetric, largeMetric] = [1000, 100_000];

// figureFormat gives small metrics, such as seconds and deaths, more decimals than damage.
const figureFormat = (typical) => decimals(typical < smallMetric ? 3 : typical < largeMetric ? 1 : 0);

// withError writes a figure and its error, which is undefined where it is unknown.
const withError = (text, error, format) => error === undefined ? `${text} (error unknown)` : `${text} ± ${format(error)}`;

function metricFigure({ mean, error }) {
  const format = figureFormat(Math.abs(mean));
  return withError(format(mean), error, format);
}

const units = { time: "seconds", deaths: "deaths", dmg_taken: "damage", prioritydps: "priority DPS", raid_dps: "raid DPS" };
const unitOf = (metric) => Object.hasOwn(units, metric) ? units[metric] : visible(metric.toUpperCase());
const unit = unitOf(summary.metric);

function duration(seconds) {
  const [minute, hour] = [60, 3600];
  if (seconds < 2 * minute) return `${decimals(1)(seconds)} s`;
  return seconds < 2 * hour ? `${whole(seconds / minute)} min` : `${decimals(1)(seconds / hour)} h`;
}


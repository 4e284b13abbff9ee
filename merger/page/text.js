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

const facts = (pairs) => pairs.flatMap(([term, value]) => [element("dt", "", term), element("dd", "", value)]);

// Characters that are invisible, or that reorder their neighbours, appear as escapes.
const visible = (text) => text.replace(/(?![\t\n])[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
  (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
// isolated keeps right-to-left text from reordering what stands around it.
const isolated = (text, className = "") => element("bdi", className, visible(text));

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

const units = { time: "seconds", deaths: "deaths", dmg_taken: "damage", prioritydps: "priority DPS", raid_dps: "raid DPS" };
const unit = Object.hasOwn(units, summary.metric) ? units[summary.metric] : visible(summary.metric.toUpperCase());

function duration(seconds) {
  const [minute, hour] = [60, 3600];
  if (seconds < 2 * minute) return `${decimals(1)(seconds)} s`;
  return seconds < 2 * hour ? `${whole(seconds / minute)} min` : `${decimals(1)(seconds / hour)} h`;
}


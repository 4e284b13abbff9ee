// The rows of the ranking. A bar is the gain over the baseline, or the mean where there are no gains.

const plotted = (set) => sim.has_gains ? [set.gain, set.gainError] : [set.mean, set.error];

// fitAxis returns an axis with round ticks that covers zero, the best set and the given sets. It is fitted to
// the rows in view, because on one axis for all sets a single very bad set would squeeze the others together.
// For the same reason it leaves out the wide errors of eliminated sets.
function fitAxis(sets, width) {
  let [low, high] = [0, 0];
  for (const set of best ? [best, ...sets.filter((s) => !s.failed)] : []) {
    const [value, error] = plotted(set);
    const reach = set.eliminated ? 0 : error;
    [low, high] = [Math.min(low, value - reach), Math.max(high, value + reach)];
  }
  if (low === high) high = 1;
  const labelWidth = 64;
  const least = (high - low) / Math.max(2, width / labelWidth);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  [low, high] = [Math.floor(2 * low / step) * step / 2, Math.ceil(2 * high / step) * step / 2];
  const ticks = [];
  for (let n = Math.ceil(low / step - 0.1); n < high / step + 0.1; n++) ticks.push(n * step || 0);
  return { low, high, ticks, at: (x) => 100 * Math.max(0, Math.min(1, (x - low) / (high - low))) };
}

function mark(axis, className, from, to) {
  const node = element("span", className);
  node.style.left = axis.at(from) + "%";
  if (to !== undefined) node.style.width = axis.at(to) - axis.at(from) + "%";
  return node;
}

const tickNumber = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

function tickLabel(axis, x) {
  const label = mark(axis, "", x);
  label.append(sim.has_gains && x !== 0 ? `${x > 0 ? "+" : "−"}${tickNumber(Math.abs(x))}%` : tickNumber(x));
  return label;
}

function plot(axis, set) {
  const [value, error] = plotted(set);
  const bar = mark(axis, "bar", Math.min(0, value), Math.max(0, value));
  bar.classList.toggle("loss", value < 0);
  bar.classList.toggle("leading", value >= 0 && (set.winner || set.sidegrade));
  bar.classList.toggle("rough", set.eliminated);
  const whisker = mark(axis, "whisker", value - error, value + error);
  whisker.classList.toggle("open-left", value - error < axis.low);
  whisker.classList.toggle("open-right", value + error > axis.high);
  return element("span", "plot", ...axis.ticks.map((x) => mark(axis, x === 0 ? "grid origin" : "grid", x)), bar, whisker);
}

function tags(set) {
  if (set.failed) return [element("span", "tag bad", "failed")];
  if (set.sidegrade) return [element("span", "tag good", "sidegrade")];
  if (set.winner) return [element("span", "tag good", set.place === 1 ? "best" : `top ${race.top}`)];
  return set.eliminated ? [element("span", "tag quiet", `out after ${set.round}`)] : [];
}

function chartRow(axis, set) {
  const label = element("span", "label", isolated(set.name, "name"), ...tags(set));
  if (set.optionIgnored) label.append(element("span", "tag warn", "option ignored"));
  label.title = visible(set.name);
  if (set.failed) return element("div", "row failed", label, element("span", "reason", visible(set.reason)));
  return element("div", "row",
    element("span", "place", whole(set.place)), label, plot(axis, set),
    element("span", "mean", figure(set.mean)), element("span", "gain " + gainTone(set), signedPercent(set.gain)));
}

function drawChart(sets) {
  const axis = fitAxis(sets, $("#axis").clientWidth);
  $("#axis").replaceChildren(...axis.ticks.map((x) => tickLabel(axis, x)));
  return sets.map((set) => chartRow(axis, set));
}


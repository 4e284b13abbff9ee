// The rows of the ranking. A bar is the gain over the baseline, or the mean where there are no gains.

const plotted = (set) => sim.has_gains ? [set.gain, set.gainError] : [set.mean, set.error];

// fitAxis returns an axis with round ticks that covers zero, the best set and the given sets. It is fitted to
// the rows in view, because on one axis for all sets a single very bad set would squeeze the others together.
// For the same reason it leaves out the wide errors of eliminated sets.
function fitAxis(sets, width) {
  let [low, high] = [0, 0];
  for (const set of best ? [best, ...sets.filter((s) => !s.failed)] : []) {
    const [value, error] = plotted(set);
    const reach = set.eliminated ? 0 : error ?? 0;
    [low, high] = [Math.min(low, value - reach), Math.max(high, value + reach)];
  }
  if (low === high) high = 1;
  const labelWidth = 64;
  const least = (high - low) / Math.max(2, width / labelWidth);
  const step = roundStep(least);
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

function tickLabel(axis, x) {
  const label = mark(axis, "", x);
  label.append(sim.has_gains && x !== 0 ? `${x > 0 ? "+" : "−"}${tickNumber(Math.abs(x))}%` : tickNumber(x));
  return label;
}

function plot(axis, set) {
  const [value, error] = plotted(set);
  const bar = mark(axis, "bar", Math.min(0, value), Math.max(0, value));
  bar.classList.toggle("loss", value < 0);
  bar.classList.toggle("leading", value >= 0 && !summary.keep_baseline && (set.winner || set.sidegrade));
  bar.classList.toggle("rough", set.eliminated);
  const grid = axis.ticks.map((x) => mark(axis, x === 0 ? "grid origin" : "grid", x));
  if (error === undefined) return element("span", "plot", ...grid, bar);
  const whisker = mark(axis, "whisker", value - error, value + error);
  whisker.classList.toggle("open-left", value - error < axis.low);
  whisker.classList.toggle("open-right", value + error > axis.high);
  return element("span", "plot", ...grid, bar, whisker);
}

function tags(set) {
  if (set.failed) return [element("span", "tag bad", "failed")];
  if (set.winner) return [element("span", summary.keep_baseline ? "tag quiet" : "tag good", set.place === 1 ? "best" : `top ${race.top}`)];
  if (set.sidegrade) return [element("span", summary.keep_baseline ? "tag quiet" : "tag good", "sidegrade")];
  return set.eliminated ? [element("span", "tag quiet", `out after ${set.round}`)] : [];
}

// rowName lets a name that does not fit lose its middle, because generated names often differ only at the end.
function rowName(name) {
  const [tailLength, longest] = [12, 400];
  if (name.length <= 1.5 * tailLength) return element("bdi", "name", element("span", "head", visible(name)));
  const tail = [...name.slice(-2 * tailLength)].slice(-tailLength).join("");
  const head = shortened(name.slice(0, -tail.length), longest);
  return element("bdi", "name", element("span", "head", visible(head)), element("span", "tail", visible(tail)));
}

function chartRow(axis, set) {
  const label = element("span", "label", rowName(set.name), isolated(gistOf(set), "gist"), ...tags(set));
  if (set.optionIgnored) label.append(element("span", "tag warn", "option ignored"));
  label.title = visible(set.name);
  if (set.failed) return element("div", "row failed", label, element("span", "reason", visible(set.reason)));
  return element("div", "row",
    element("span", "place", whole(set.place)), label, plot(axis, set),
    element("span", "mean", ...set.inScenarios ? scenarioCells(set) : [figure(set.mean)]), element("span", "gain " + gainTone(set), signedPercent(set.gain)));
}

function drawChart(sets) {
  const axis = fitAxis(sets, $("#axis").clientWidth);
  $("#axis").replaceChildren(...axis.ticks.map((x) => tickLabel(axis, x)));
  return sets.map((set) => chartRow(axis, set));
}


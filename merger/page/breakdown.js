// What the baseline did in a fight: its abilities and buffs, and how its damage is spread over fights and over time.

const tenths = decimals(1);
const ofBaseline = summary.total_sets > 0 ? " of the baseline" : "";

function abilitiesCard(abilities) {
  const rows = abilities.map(({ name, pet, percent: share, executes }) =>
    ({ name: titled(name) + (pet ? ` (${titled(pet)})` : ""), value: share, cells: [`${tenths(share)}%`, tenths(executes)] }));
  return card(["Abilities" + ofBaseline], "Their share of all damage, and their uses in a fight.", barTable(["Ability", "Damage", "Uses"], rows));
}

function buffsCard(buffs) {
  const rows = buffs.map(({ name, uptime, start_count: starts }) => ({ name: titled(name), value: uptime, cells: [`${tenths(uptime)}%`, tenths(starts)] }));
  return card(["Buffs" + ofBaseline], "Those that come and go: their uptime, and their starts in a fight.", barTable(["Buff", "Uptime", "Starts"], rows, 100));
}

// spreadCard draws what SimC's JSON has of the distribution, which is no histogram.
function spreadCard(title, { min, median, mean, max, deviation }) {
  const format = figureFormat(Math.abs(mean));
  const scale = scaleOf([min, max]);
  const drawing = element("span", "plot spread", mark(scale, "bar", Math.max(min, mean - deviation), Math.min(max, mean + deviation)),
    mark(scale, "whisker", min, max), mark(scale, "grid origin", mean));
  const pairs = [["Lowest", min], ["Median", median || undefined], ["Mean", mean], ["Highest", max], ["Standard deviation", deviation || undefined]];
  return card([`${title} in single fights`], "From the lowest to the highest." + (deviation ? " The bar is the mean ± one deviation." : ""),
    drawing, element("dl", "", ...facts(pairs.filter(([, x]) => x !== undefined).map(([name, x]) => [name, format(x)]))));
}

function timelineCard({ timeline, timeline_step: step }) {
  const points = timeline.map((y, i) => ({ x: i * step, y }));
  return card(["DPS over the fight"], "The mean of all fights.", lineChart(points, "Seconds", "DPS by the time in the fight"));
}

function showBreakdown() {
  const { abilities, buffs, dps, timeline } = sim.baseline;
  const { spread } = sim;
  $("#breakdown").replaceChildren(...[
    abilities.length > 0 && abilitiesCard(abilities),
    buffs.length > 0 && buffsCard(buffs),
    dps?.max > dps?.min && spreadCard("DPS", { ...dps, deviation: dps.std_dev }),
    summary.metric !== "dps" && spread?.max > spread?.min && spreadCard(visible(sim.metric_title) || titled(unit), { ...spread, deviation: spread.stddev }),
    timeline.length > 1 && timelineCard(sim.baseline),
  ].filter(Boolean));
}

// Plots: a chart of each, above the table that the dispatcher's page has too.

// curveOf has the best point at each amount of one stat. In a plot of one or two stats, that is every point.
function curveOf({ metric, points }, stat) {
  const sign = /^(dtps|dmg_taken|deaths|time)$/i.test(metric) ? -1 : 1;
  const worstFirst = points.toSorted((a, b) => sign * (a.mean - b.mean));
  const byAmount = new Map(worstFirst.map(({ amounts, mean, error }) => [amounts[stat], { x: amounts[stat], y: mean, error }]));
  return [...byAmount.values()].sort((a, b) => a.x - b.x);
}

function plotCard(plot) {
  const [node] = detailCards({ plots: [plot] }, visible);
  const stats = plot.stats.map(visible);
  const titles = stats.length === 1 ? [`${stats[0]} added`]
    : stats.length === 2 ? [`Points moved from ${stats[1]} to ${stats[0]}`]
    : stats.map((stat) => `${stat} added, with the best split of the others`);
  const table = node.lastChild;
  node.querySelector("p").textContent = `In ${visible(plot.metric)}. The band is the 95% interval.`;
  if (plot.points.length > 0) node.append(...titles.map((title, stat) => lineChart(curveOf(plot, stat), title, `${plot.metric} by ${title}`)));
  node.append(element("details", "", element("summary", "", "Every point"), table));
  return node;
}

const showPlots = () => show("#plots", ...(summary.details.plots ?? []).map(plotCard),
  ...detailCards({ partial: summary.details.partial }));

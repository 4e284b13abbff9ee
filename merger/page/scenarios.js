// Scenarios: a set's gain in each fight, beside its score.

const scenarios = summary.scenarios ?? [];
// A row of the ranking has room for the first few. The chosen set's details have all.
const scenariosInRow = scenarios.slice(0, 4);

const scenarioCells = (set) => scenariosInRow.map((_, i) => element("span", gainTone(set.inScenarios[i]), signedPercent(set.inScenarios[i].gain)));
const scenarioHeaders = () => scenariosInRow.map(({ name }) => Object.assign(isolated(name), { title: visible(name) }));

function scoreFacts(set) {
  const gain = ({ gain, gainError }) => isBaseline(set) ? [] : [withError(signedPercent(gain), gainError, percent)];
  return [
    ...gain(set).map((text) => ["Score", text]),
    ...set.inScenarios.map((result, i) => [isolated(scenarios[i].name),
      element("span", "", ...gain(result), element("div", "quiet", `${metricFigure(result)} ${unit}`))]),
  ];
}

function showScenarioBaselines() {
  const weight = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 }).format;
  show("#baseline-mean", plural(scenarios.length, "scenario"));
  show("#baseline-note", "A score is the weighted mean of the gains in them, with errors at 95% confidence. " +
    `The cards on abilities and single fights show ${summary.of_actors ? "the first" : "the input's own fight, without a scenario"}.`);
  $("#context").prepend(...facts(baseline.scenarios.map(({ scenario, mean, error, error_unknown: unknown }, i) =>
    [isolated(scenario), `${metricFigure({ mean, error: unknown ? undefined : error })} ${unit}, weight ${weight(scenarios[i].weight)}`])));
}

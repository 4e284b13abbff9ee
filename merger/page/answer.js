// The top of the page: the verdict with what to change, and beside it the baseline and its fight.

// rivalsOfBest says whether another choice would do as well.
function rivalsOfBest() {
  if (sim.sidegrades > 0) return `${plural(sim.sidegrades, "sidegrade")} ${sim.sidegrades === 1 ? "is" : "are"} as good, within the sim's error.`;
  if (rankedCount < 2 || best.mean === 0) return "";
  const { lag, error } = lagOf(setAt(1), best);
  if (error === undefined) return "";
  return lag <= error ? `Its lead over the second ${noun} is within the error.` : `The second ${noun} is ${percent(lag)} behind.`;
}

function showVerdict() {
  const mostChanges = 10;
  show("#best").classList.toggle("keep", Boolean(summary.keep_baseline));
  show("#verdict", isolated(summary.verdict));
  if (summary.keep_baseline) return;
  const reaches = best.inScenarios?.map(({ gain }, i) => `${signedPercent(gain)} in “${visible(scenarios[i].name)}”`).join(", ") ??
    `${withError(figure(best.mean), best.error, figure)} ${unit}`;
  show("#best-note", `It reaches ${reaches}. ${rivalsOfBest()}`.trim());
  $("#best-changes").replaceChildren(...changeList(changesOf(best) ?? [], mostChanges));
  $("#best-actions").replaceChildren(...applyButtons(best, "primary"));
}

function contextFacts() {
  const { fight, metrics } = sim.baseline;
  const length = fight.max_time > 0 && `${whole(fight.max_time)} s` + (fight.vary_combat_length > 0 ? ` ± ${whole(100 * fight.vary_combat_length)}%` : "");
  const parts = [visible(fight.fight_style), length, fight.desired_targets > 0 && plural(fight.desired_targets, "target")].filter(Boolean);
  const isNews = ({ name, mean }) => name !== "time" || Math.abs(mean - fight.max_time) > 0.05 * fight.max_time;
  return [
    ["Fight", scenarios.length === 0 && parts.join(", ")],
    ...metrics.filter((metric) => scenarios.length === 0 && isNews(metric)).map((metric) => metric.name === "time" ? ["Mean length", `${whole(metric.mean)} s`] : [titled(unitOf(metric.name)), metricFigure(metric)]),
    ["Engine", visible(sim.builds.map((build) => cut(build, ",")[0]).join("; "))], // The footer adds the game data.
    ["Date", sim.submitted && new Date(sim.submitted).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" })],
  ].filter(([, value]) => value);
}

function showBaseline() {
  $("#context").replaceChildren(...facts(contextFacts()));
  if (scenarios.length > 0) return showScenarioBaselines();
  if (!baseline) {
    show("#baseline-mean", "Unknown");
    show("#baseline-note", `SimC reports no ${visible(summary.metric)} for this actor, so there are no gains.`);
    return;
  }
  show("#baseline-mean", figure(baseline.mean));
  show("#baseline-error", baseline.error_unknown ? `${unit}, error unknown` : `± ${figure(baseline.error)} ${unit}`);
  show("#baseline-note", `${plural(baseline.iterations, "iteration")}, errors at 95% confidence`);
}

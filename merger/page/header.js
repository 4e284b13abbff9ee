// The page's title, and what kind of sim it is.

function showHeader() {
  show("#actor", isolated(sim.actor || "Report"));
  const kind = summary.search ? `Search in ${plural(race.rounds.length, "round")}`
    : race ? `Smart sim of ${plural(summary.total_sets, noun)} in ${plural(race.rounds.length, "round")}`
    : summary.total_sets > 0 ? `Sim of ${plural(summary.total_sets, noun)}` : "Sim without sets";
  const metric = sim.metric_title ? visible(sim.metric_title) : unit;
  $("#about").textContent = `${kind} · ${metric}, ${summary.lower_is_better ? "lower" : "higher"} is better`;
  $("#work").textContent = `${duration(sim.wall_time_seconds)} as ${plural(sim.chunks, "chunk")}`;
  $("#builds").textContent = "Engine: " + visible(sim.builds.join("; "));
}

// The page's title, and what kind of sim it is.

function showHeader() {
  show("#actor", isolated(sim.actor || "Report"));
  const kind = summary.search ? `Search in ${plural(race.rounds.length, "round")}`
    : race ? `Smart sim of ${plural(summary.total_sets, noun)} in ${plural(race.rounds.length, "round")}`
    : summary.total_sets > 0 ? `Sim of ${plural(summary.total_sets, noun)}` : "Sim without sets";
  const metric = sim.metric_title ? visible(sim.metric_title) : unit;
  $("#about").textContent = `${kind} · ${metric}, ${summary.lower_is_better ? "lower" : "higher"} is better`;
  if (summary.reuse) show("#reuse", reuseSentence(summary.reuse));
  $("#work").textContent = `${duration(sim.wall_time_seconds)} as ${plural(sim.chunks, "chunk")}`;
  $("#builds").textContent = "Engine: " + visible(sim.builds.join("; "));
}

// The share is rounded down, so that only a sim that ran nothing reads 100%.
function reuseSentence({ iterations, share }) {
  return iterations === 0 ? "Nothing was reused: no earlier sim has left samples that fit."
    : `Reused ${plural(iterations, "iteration")} from earlier sims: ${Math.floor(1000 * share) / 10}% of this result.`;
}

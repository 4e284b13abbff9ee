// The sections around the ranking, and the code that starts the page. A copy made with a browser's "Save page"
// already holds what was drawn and runs this again, so each function replaces its content instead of adding to it.

function showHeader() {
  show("#actor", isolated(sim.actor || "Report"));
  const kind = race ? `Smart sim of ${plural(summary.total_sets, noun)} in ${plural(race.rounds.length, "round")}`
    : summary.total_sets > 0 ? `Sim of ${plural(summary.total_sets, noun)}` : "Sim without sets";
  const metric = sim.metric_title ? visible(sim.metric_title) : unit;
  $("#about").textContent = `${kind} · ${metric}, ${summary.lower_is_better ? "lower" : "higher"} is better`;
  $("#work").textContent = `${duration(sim.wall_time_seconds)} as ${plural(sim.chunks, "chunk")}`;
  $("#builds").textContent = "Engine: " + visible(sim.builds.join("; "));
}

function showBest() {
  const sentences = [`${figure(best.mean)} ± ${figure(best.error)} ${unit}.`];
  if (sim.has_gains) {
    show("#best-gain", signedPercent(best.gain)).className = gainTone(best);
    if (summary.of_actors && best.name === baseline.name) sentences.push("It is the baseline.");
    else if (best.gain < -best.gainError) sentences.push("The baseline is better.");
    else if (!beatsBaseline(best)) sentences.push("The sim cannot tell it from the baseline.");
  }
  const second = rankedCount > 1 ? setAt(1) : null;
  if (sim.sidegrades > 0) {
    sentences.push(`${plural(sim.sidegrades, "sidegrade")} ${sim.sidegrades === 1 ? "is" : "are"} as good, within the sim's error.`);
  } else if (!race && second && Math.abs(best.mean - second.mean) <= Math.hypot(best.error, second.error)) {
    sentences.push(`Its lead over the second ${noun} is within the error.`);
  }
  show("#best");
  show("#best-name", isolated(best.name));
  show("#verdict", sentences.join(" "));
}

function showBaseline() {
  if (!baseline) {
    show("#baseline-mean", "Unknown");
    show("#baseline-note", `SimC reports no ${visible(summary.metric)} for this actor, so there are no gains.`);
    return;
  }
  show("#baseline-mean", figure(baseline.mean));
  show("#baseline-error", baseline.iterations === 1 ? `${unit}, error unknown` : `± ${figure(baseline.error)} ${unit}`);
  show("#baseline-note", plural(baseline.iterations, "iteration"));
  if (summary.total_sets > 0) return;
  const { min, max, stddev } = sim.spread;
  $("#baseline-note").append(". The error is that of the mean, at 95% confidence. SimC's full report is in output.txt.");
  show("#spread", ...facts([["Lowest iteration", figure(min)], ["Highest iteration", figure(max)], ["Standard deviation", figure(stddev)]]));
}

// nameActors rewords the page's fixed labels, which speak of sets.
function nameActors() {
  $("#best h2").textContent = "Best actor";
  $("#failed h2").textContent = "Failed actors";
  $(".columns .label").textContent = "Actor";
  $("#rounds th[colspan]").textContent = "Actors that ran";
  $("#filter").ariaLabel = "Actors to show";
  $("#list").ariaLabel = "Actors, best first";
}

// showActors lists the actors of a sim whose main ranking is of its sets.
function showActors() {
  show("#actors");
  show("#actors tbody", ...summary.actors.top.map((row) => element("tr", "",
    ...[isolated(row.name), `${figure(row.mean)} ± ${figure(row.error)}`, signedPercent(row.gain)].map((cell) => element("td", "", cell)))));
}

function showRounds() {
  const goal = race.top > 1 ? `the best ${whole(race.top)} are` : "the best is";
  show("#rounds");
  show("#rounds-note", `Each round runs the ${noun}s that can still win, until ${goal} known to ±${race.target_error}%.`);
  const most = Math.max(1, ...race.rounds.map((r) => r.sets));
  show("#rounds tbody", ...race.rounds.map(({ round, sets, iterations, eliminated }) => {
    const share = element("div", "");
    share.style.width = 100 * sets / most + "%";
    let out = "–";
    if (eliminated > 0) {
      out = element("button", "", whole(eliminated));
      out.ariaLabel = `Show the ${plural(eliminated, noun)} that left after round ${round}`;
      out.addEventListener("click", () => showOnly(`out-${round}`));
    }
    const cell = (content) => element("td", "", content);
    return element("tr", "", cell(round), cell(whole(sets)), element("td", "share", share), cell(whole(iterations)), cell(out));
  }));
}

function showFailed() {
  show("#failed");
  show("#to-failed", plural(summary.failed_count, `failed ${noun}`));
  show("#failed ul", ...summary.failed_sets.map(({ name, error }) =>
    element("li", "", element("strong", "", isolated(name)), element("p", "quiet", visible(error)))));
  const label = summary.failed_count > summary.failed_sets.length ? `Show all ${whole(summary.failed_count)}` : "Show their options";
  show("#all-failed", label).addEventListener("click", () => showOnly("failed"));
}

function showWarnings() {
  show("#warnings");
  show("#to-warnings", "Warnings");
  show("#warnings ul", ...summary.warnings.map((text) => element("li", "", element("p", "", visible(text)))));
}

$("#loading").hidden = true;
show("main");
if (summary.of_actors) nameActors();
showHeader();
showBaseline();
if (best) showBest();
if (summary.total_sets > 0) showRanking();
if (summary.actors) showActors();
show("#tables", ...detailCards(summary.details, visible));
if (race) showRounds();
if (summary.failed_count > 0) showFailed();
if (summary.warnings.length > 0) showWarnings();

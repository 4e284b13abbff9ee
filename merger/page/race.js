// The race of a smart sim: in a sentence, round by round, and for one set that it dropped.

function whyDropped(set) {
  const when = `It was dropped after round ${set.round} of ${race.rounds.length}, with ${plural(set.iterations, "iteration")}`;
  if (summary.search) return `It last ran in round ${set.round} of ${race.rounds.length}, and has ${plural(set.iterations, "iteration")}. The search found others more promising.`;
  const lastWinner = setAt(Math.min(Math.max(race.top, 1), rankedCount) - 1);
  const rival = race.top > 1 ? `the last of the ${whole(race.top)} winners` : "the winner";
  if (lastWinner.mean === 0 || lastWinner.eliminated) return `${when}.`;
  const { lag, error } = lagOf(set, lastWinner);
  return lag > (error ?? Infinity)
    ? `${when}: at ${percent(lag)} ± ${percent(error)} behind ${rival}, it could not catch up.`
    : `${when}: it is close to ${rival}, but could at best have tied, and the race does not break ties.`;
}

function raceSentence(dropped, iterations) {
  const { total_sets: total, failed_count: failed } = summary;
  if (summary.search) return `The search took ${plural(iterations, "iteration")} in ${plural(race.rounds.length, "round")}. A combination counts as in the race from the start up to its last round.`;
  const finishers = Math.max(0, rankedCount - dropped);
  const outcomes = [`${whole(finishers)} ran to the end`, `${whole(dropped)} ${dropped === 1 ? "was" : "were"} dropped once unable to win`];
  if (failed > 0) outcomes.push(`${whole(failed)} failed`);
  const goal = race.top > 1 ? `the best ${whole(race.top)}` : "the best";
  let sentence = `Of ${plural(total, noun)}, ${new Intl.ListFormat("en-GB").format(outcomes)}. ` +
    `Finding ${goal}, with a target error of ${race.target_error}%, took ${plural(iterations, "iteration")} in ${plural(race.rounds.length, "round")}`;
  const inFull = rankedCount * (best?.iterations ?? 0);
  if (inFull > 1.5 * iterations) sentence += `; running every ${noun} as long as the winner would have taken ${whole(inFull)}`;
  return sentence + ".";
}

// showRace counts a set as in the race up to its last round, even if it sat out some before that. So each row adds up.
function showRace() {
  const sum = (key) => race.rounds.reduce((total, round) => total + round[key], 0);
  const row = (name, count, share, out, left, iterations) => {
    const cell = (content) => element("td", "", content);
    return element("tr", "", cell(name), cell(whole(count)), element("td", "share", share), cell(out), cell(whole(left)), cell(whole(iterations)));
  };
  const starters = Math.max(rankedCount, sum("eliminated"));
  let left = starters;
  show("#race");
  show("#race-note", raceSentence(sum("eliminated"), sum("iterations")));
  show("#race tbody", ...race.rounds.map(({ round, iterations, eliminated }) => {
    const share = element("div", "");
    share.style.width = 100 * left / Math.max(1, starters) + "%";
    const out = eliminated === 0 ? "0" : Object.assign(button(whole(eliminated), () => showOnly(`out-${round}`)),
      { ariaLabel: `Show the ${plural(eliminated, noun)} dropped after round ${round}` });
    left -= eliminated;
    return row(round, left + eliminated, share, out, left, iterations);
  }));
  show("#race tfoot", row("All", starters, "", whole(sum("eliminated")), left, sum("iterations")));
}

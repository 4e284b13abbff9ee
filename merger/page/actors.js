// The actors of a sim whose main ranking is of its sets.

function showActors() {
  const { top, total_sets: total, baseline: reference } = summary.actors;
  const rows = top.map((row) => {
    const error = row.error_unknown ? undefined : row.error;
    return { name: row.name, value: row.mean, error, cells: [withError(figure(row.mean), error, figure), reference?.mean ? signedPercent(row.gain) : "–"] };
  });
  const note = top.length < total ? `The best ${whole(top.length)} of ${whole(total)}, without any set.` : "Without any set, best first.";
  show("#actors", card(["Actors"], note, barTable(["Actor", unit, "Gain"], rows)));
}

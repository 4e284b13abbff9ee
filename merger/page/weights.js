// Stat weights: the table that the dispatcher's page has too, with a bar in each row and a button for the Pawn string.

function weightsCard(weights) {
  const [node] = detailCards({ weights: [weights] }, visible);
  const cells = [element("th", "gauge"), ...gauges(weights.stats)];
  node.querySelectorAll("tr").forEach((row, i) => row.firstChild.after(cells[i]));
  if (weights.pawn) node.append(element("p", "actions", copyButton("Copy the Pawn string", () => weights.pawn)));
  return node;
}

const showWeights = () => show("#weights", ...summary.details.weights.map(weightsCard));

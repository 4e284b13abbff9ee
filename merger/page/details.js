// The chosen set: beside the ranking, or on a narrow screen in a sheet that opens over it.

function standing(set) {
  if (set.failed) return visible(set.reason);
  const sentences = [`Place ${whole(set.place)} of ${whole(rankedCount)}.`];
  if (set.optionIgnored) sentences.push("It ran without an option that SimC does not know: see the warnings.");
  if (set.sidegrade) sentences.push(`A sidegrade: as good as the best ${noun}, within the sim's error.`);
  if (set.eliminated) sentences.push(`It left the race after round ${set.round} of ${race.rounds.length}, and ranks behind the ${noun}s that ran to the end.`);
  else if (race) sentences.push("It ran to the end of the race.");
  return sentences.join(" ");
}

function setFacts(set) {
  if (set.failed) return [];
  const pairs = [[`Mean ${unit}`, `${figure(set.mean)} ± ${figure(set.error)}`]];
  if (sim.has_gains) pairs.push(["Gain", `${signedPercent(set.gain)} ± ${percent(set.gainError)}`]);
  if (set.place > 1 && best.mean !== 0) {
    const better = (summary.lower_is_better ? -1 : 1) * (set.mean - best.mean);
    pairs.push(["Against the best", signedPercent(100 * better / Math.abs(best.mean))]);
  }
  return [...pairs, ["Iterations", whole(set.iterations)]];
}

// optionLine lets a long value wrap between its parts.
function optionLine(line) {
  const text = visible(line);
  const valueAt = text.indexOf("=") + 1;
  const node = element("div", "", element("b", "", text.slice(0, valueAt)));
  for (const part of text.slice(valueAt).match(/[^,/]*[,/]?/g)) node.append(part, element("wbr", ""));
  return node;
}

function showDetails(set) {
  const lines = set.options();
  $("#set-name").replaceChildren(isolated(set.name));
  $("#set-note").textContent = standing(set);
  $("#set-facts").replaceChildren(...facts(setFacts(set)));
  $("#set-options").replaceChildren();
  for (const line of lines) $("#set-options").append(optionLine(line));
  if (lines.length === 0) $("#set-options").append(summary.of_actors ? "Its options are in input.txt." : "This set changes nothing.");
  Object.assign($("#copy"), { textContent: "Copy", hidden: lines.length === 0 });
}

const openDetails = () => $("#details").classList.toggle("open", getComputedStyle($("#details")).position === "fixed");

function closeDetails() {
  if ($("#details").contains(document.activeElement)) $("#list").focus();
  $("#details").classList.remove("open");
}

$("#close").addEventListener("click", closeDetails);
addEventListener("keydown", (event) => event.key === "Escape" && closeDetails());

// This uses execCommand, because a sandboxed page may not use navigator.clipboard.
$("#copy").addEventListener("click", () => {
  getSelection().selectAllChildren($("#set-options"));
  $("#copy").textContent = document.execCommand("copy") ? "Copied" : "Selected";
});


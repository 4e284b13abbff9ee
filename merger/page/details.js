// The chosen set: beside the ranking, or on a narrow screen in a sheet that opens over it.

function standing(set) {
  if (set.failed) return visible(set.reason);
  const sentences = [`Place ${whole(set.place)} of ${whole(rankedCount)}.`];
  if (isBaseline(set)) sentences.push("It is the baseline.");
  if (set.optionIgnored) sentences.push("It ran without an option that SimC does not know: see the warnings.");
  if (set.sidegrade) sentences.push(`A sidegrade: as good as the best ${noun}, within the sim's error.`);
  if (race) sentences.push(set.eliminated ? whyDropped(set) : "It ran to the end of the race.");
  return sentences.join(" ");
}

function setFacts(set) {
  if (set.failed) return [];
  const pairs = set.inScenarios ? scoreFacts(set) : [[`Mean ${unit}`, withError(figure(set.mean), set.error, figure)]];
  if (!set.inScenarios && sim.has_gains && !isBaseline(set)) pairs.push(["Gain", withError(signedPercent(set.gain), set.gainError, percent)]);
  if (set.place > 1 && best.mean !== 0) pairs.push(["Against the best", signedPercent(-lagOf(set, best).lag)]);
  return [...pairs, ...set.further.map((metric) => [visible(metric.name), metricFigure(metric)]), ["Iterations", whole(set.iterations)]];
}

// optionLine lets a long value wrap between its parts.
function optionLine(line) {
  const text = visible(line);
  const valueAt = text.indexOf("=") + 1;
  const node = element("div", "", element("b", "", text.slice(0, valueAt)));
  for (const part of text.slice(valueAt).match(/[^,/]*[,/]?/g)) node.append(part, element("wbr", ""));
  return node;
}

function showOptions(lines) {
  $("#raw").hidden = lines.length === 0;
  $("#set-options").replaceChildren();
  for (const line of lines) $("#set-options").append(optionLine(line));
  $("#raw-actions").replaceChildren(copyButton("Copy the options", () => lines.join("\n")));
}

function showDetails(set) {
  const mostChanges = 100;
  const changes = changesOf(set);
  $("#set-name").replaceChildren(isolated(set.name));
  $("#set-note").textContent = standing(set);
  $("#set-facts").replaceChildren(...facts(setFacts(set)));
  Object.assign($("#set-changes-title"), {
    hidden: !changes || isBaseline(set),
    textContent: changes?.length > 0 ? "Changes from the baseline" : "No change from the baseline",
  });
  $("#set-changes").replaceChildren(...changeList(changes ?? [], mostChanges));
  $("#set-actions").replaceChildren(...applyButtons(set));
  showOptions(set.options());
  if (!changes) $("#raw").open = true;
}

// uncoverChosenRow scrolls the page until the chosen row stands above the open sheet.
function uncoverChosenRow() {
  const row = $("#list [aria-selected=true]")?.getBoundingClientRect();
  if (!row || !$("#details").classList.contains("open")) return;
  scrollBy(0, Math.min(row.top, Math.max(0, Math.ceil(row.bottom - $("#details").getBoundingClientRect().top))));
}

function openDetails() {
  $("#details").classList.toggle("open", getComputedStyle($("#details")).position === "fixed");
  uncoverChosenRow();
}

function closeDetails() {
  if ($("#details").contains(document.activeElement)) $("#list").focus({ preventScroll: true });
  $("#details").classList.remove("open");
}

$("#close").addEventListener("click", closeDetails);
$("#raw").addEventListener("toggle", uncoverChosenRow); // The sheet may have grown.
addEventListener("keydown", (event) => event.key === "Escape" && closeDetails());

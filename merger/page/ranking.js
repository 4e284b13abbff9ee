// The ranking with its search and its filter.

const filters = new Map([["all", { label: `All ${noun}s` }]]);
if (sim.has_gains && best) filters.set("upgrades", { label: "Better than the baseline", keep: beatsBaseline });
if (sim.sidegrades > 0) filters.set("sidegrades", { label: "Best and sidegrades", keep: (set) => set.winner || set.sidegrade });
if (race) filters.set("finishers", { label: "Ran to the end", keep: (set) => !set.failed && !set.eliminated });
for (const { round } of race?.rounds.filter((r) => r.eliminated > 0) ?? []) {
  filters.set(`out-${round}`, { label: `Out after round ${round}`, keep: (set) => set.eliminated && set.round === round });
}
if (summary.warnings.some(ignoredOption)) filters.set("ignored", { label: "Option ignored", keep: (set) => set.optionIgnored });
if (summary.failed_count > 0) filters.set("failed", { label: "Failed", keep: (set) => set.failed });

let listed = null; // the numbers of the sets in the list, or null for all
let search = new AbortController();
const listedAt = (position) => setAt(listed ? listed[position] : position);

const list = new VirtualList($("#list"), {
  draw: (first, end) => drawChart(Array.from({ length: end - first }, (_, i) => listedAt(first + i))),
  choose: (position) => showDetails(listedAt(position)),
  open: openDetails,
  moved: uncoverChosenRow,
});

async function refreshList() {
  search.abort();
  search = new AbortController();
  const query = $("#search").value.trim();
  const { keep } = filters.get($("#filter").value);
  let found = null;
  if (query || keep) {
    $("#count").textContent = "Searching…";
    found = await findSets(query, keep, search.signal);
    if (!found) return;
  }
  listed = found;
  const count = listed?.length ?? summary.total_sets;
  $("#count").textContent = count === 0 ? `No ${noun} matches` : (listed ? `${whole(count)} of ` : "") + plural(summary.total_sets, noun);
  $("#details").style.visibility = count === 0 ? "hidden" : "";
  list.reset(count);
}

function showOnly(filter, query = "") {
  $("#search").value = query;
  $("#filter").value = filter;
  refreshList();
  $("#ranking").scrollIntoView();
  $("#list").focus({ preventScroll: true });
}

function showRanking() {
  const [minMeanChars, minGainChars] = [7, 8];
  const ranking = show("#ranking");
  const widest = Math.max(figure(best?.mean ?? 0).length, figure(baseline?.mean ?? 0).length, unit.length, minMeanChars);
  ranking.style.setProperty("--place", whole(rankedCount).length + "ch");
  ranking.style.setProperty("--mean", widest + 1 + "ch");
  ranking.style.setProperty("--gain", sim.has_gains ? Math.max(signedPercent(best?.gain ?? 0).length, minGainChars) + 1 + "ch" : "0px");
  ranking.classList.toggle("no-gains", !sim.has_gains);
  $("#unit").textContent = unit;
  if (scenarios.length > 0) {
    ranking.classList.add("scored");
    ranking.style.setProperty("--mean", scenariosInRow.length * (minGainChars + 1) + "ch");
    show("#unit", ...scenarioHeaders());
    show(".columns .gain", "Score");
  }
  $(".columns .label").textContent = titled(noun);
  $("#filter").ariaLabel = `${titled(noun)}s to show`;
  $("#list").ariaLabel = `${titled(noun)}s, best first`;
  $("#legend").textContent = [
    `Bars show the ${scenarios.length > 0 ? "score" : sim.has_gains ? "gain over the baseline" : "mean"}, and whiskers its 95% interval.`,
    summary.lower_is_better ? (sim.has_gains ? "Lower is better, so a gain is a lower figure." : "Lower is better.") : "",
    race ? `“Out after” names ${summary.of_actors ? "an actor" : "a set"}'s last round.` : "",
  ].join(" ");
  show("#filter", ...[...filters].map(([value, { label }]) => new Option(label, value)));
  $("#filter").addEventListener("change", refreshList);
  $("#search").addEventListener("input", refreshList);
  $("#search").addEventListener("keydown", (event) => {
    if (event.isComposing || (event.key !== "Enter" && event.key !== "ArrowDown")) return;
    event.preventDefault();
    $("#list").focus();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === $("#search")) return;
    event.preventDefault();
    $("#search").focus();
  });
  refreshList();
}


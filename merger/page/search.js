// A search: how much of the space it saw, and what else a player could take instead of the best combination.

function alternativeRow({ set, takes = [], drops = [], difference, error, measured }) {
  const names = (word, list) => list.length > 0 ? [element("div", "", element("span", "quiet", word + " "), isolated(list.join(", ")))] : [];
  const change = [...names("with", takes), ...names("without", drops)];
  const tone = difference > error ? "good" : difference < -error ? "bad" : "";
  return element("tr", "",
    element("td", "", ...change.length > 0 ? change : [isolated(set ?? "")]),
    element("td", "", element("span", tone, signedPercent(difference)), element("div", "quiet", "± " + percent(error))),
    element("td", "quiet", measured ? "measured" : "estimated"));
}

function alternativesCard(title, note, list) {
  const firstRows = 12;
  const header = element("tr", "", ...["Change", "Against the best", "From"].map((name) => element("th", "", name)));
  const body = element("tbody", "", ...list.slice(0, firstRows).map(alternativeRow));
  const node = card([title], note, element("table", "alternatives", element("thead", "", header), body));
  if (list.length > firstRows) {
    const more = element("p", "actions", button(`Show all ${whole(list.length)}`, () => {
      body.replaceChildren(...list.map(alternativeRow));
      more.remove();
    }));
    node.append(more);
  }
  return node;
}

function showSearch() {
  const { scope, runners_up: runnersUp, swaps } = summary.search;
  show("#scope", scope);
  show("#alternatives", ...[
    ["Runners-up", "The next best combinations, by how they differ from the best.", runnersUp],
    ["Single swaps", "Each other choice in the best combination, with whatever must make room for it. " +
      "An estimate comes from the search's model, not from runs of that combination.", swaps],
  ].filter(([, , list]) => list.length > 0).map((args) => alternativesCard(...args)));
}

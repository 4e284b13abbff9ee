// The tables of a result's details: its top abilities, stat weights and plots. The dispatcher's page imports this
// module, and a report has it inside its own script, so it declares one name only and uses no other.

// detailCards returns a card for each table. escape prepares users' text, which only ever becomes a text node.
export function detailCards({ abilities = [], weights = [], plots = [], partial } = {}, escape = (text) => text) {
  function make(tag, className, ...children) {
    const node = Object.assign(document.createElement(tag), { className });
    node.append(...children);
    return node;
  }
  const name = (text) => make("bdi", "", escape(text));
  const fixed = (x, digits) => x.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
  const margin = (error, digits) => (error === undefined ? "unknown" : `±${fixed(error, digits)}`);
  const largest = (values) => Math.max(...values.map(Math.abs));

  function card(title, note, header, rows, ...after) {
    const line = (tag) => (cells) => make("tr", "", ...cells.map((cell) => make(tag, "", cell)));
    const table = make("table", "", make("thead", "", line("th")(header)), make("tbody", "", ...rows.map(line("td"))));
    return make("section", "card figures", make("h2", "", ...title), make("p", "quiet", note), make("div", "", table), ...after);
  }

  function weightsCard({ actor, metric, main_stat: main, normalized, stats, pawn }) {
    const digits = largest(stats.map((s) => s.value)) < 0.1 ? 6 : 3;
    const unit = normalized ? ", as SimC normalized them" : " for each point";
    return card(
      ["Stat weights of ", name(actor)],
      `In ${escape(metric)}${unit}. Errors at 95% confidence.`,
      ["Stat", "Weight", "Error", ...(main ? [`Relative to ${escape(main)}`] : [])],
      stats.map((s) => [name(s.stat), fixed(s.value, digits), margin(s.error, digits), ...(main ? [fixed(s.relative, 2)] : [])]),
      ...(pawn ? [make("code", "", escape(pawn))] : []),
    );
  }

  function plotCard({ actor, metric, stats, points }) {
    const digits = largest(points.map((p) => p.mean)) < 1000 ? 3 : 1;
    const signed = (amount) => amount.toLocaleString("en", { signDisplay: "exceptZero" });
    return card(
      ["Plot of ", name(actor), " over ", name(stats.join(", "))],
      "Each row adds these amounts to the character. Errors at 95% confidence.",
      [...stats.map(name), name(metric), "Error"],
      points.map((p) => [...p.amounts.map(signed), fixed(p.mean, digits), margin(p.error, digits)]),
    );
  }

  const cards = [...weights.map(weightsCard), ...plots.map(plotCard)];
  if (partial) cards.push(make("p", "card", "Further stat weights and plots are in weights.csv and plot.csv."));
  if (abilities.length > 0) {
    const rows = abilities.map((a) => [name(a.pet ? `${a.name} (${a.pet})` : a.name), `${fixed(a.percent, 1)}%`, fixed(a.executes, 1)]);
    cards.push(card(["Top abilities"], "By their part of all damage.", ["Ability", "Damage", "Uses per fight"], rows));
  }
  return cards;
}

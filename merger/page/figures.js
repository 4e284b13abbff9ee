// The parts that the cards below the ranking are drawn with.

// roundStep is the smallest of 1, 2, 5, 10, 20 and so on that is at least the given step.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

const tickNumber = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 }).format;

// scaleOf covers the values. at gives a value's place on it, in percent.
function scaleOf(values, mostTicks = 5) {
  let [low, high] = [Math.min(...values), Math.max(...values)];
  if (high - low <= 1e-9 * Math.abs(high)) [low, high] = [low - 1, high + 1];
  const step = roundStep((high - low) / mostTicks);
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: Math.min(mostTicks, Math.floor(high / step) - first) + 1 }, (_, n) => (first + n) * step || 0);
  return { ticks, at: (x) => 100 * (x - low) / (high - low) };
}

const card = (title, note, ...content) => element("section", "card figures", element("h2", "", ...title), element("p", "quiet", note), ...content);

// gauges returns a table cell for each { value, error }, with a bar and a whisker on one scale.
function gauges(entries, alsoCovers = 0) {
  const scale = scaleOf([0, alsoCovers, ...entries.flatMap(({ value, error = 0 }) => [value - error, value + error])]);
  return entries.map(({ value, error }) => element("td", "gauge", element("span", "plot",
    mark(scale, value < 0 ? "bar loss" : "bar", Math.min(0, value), Math.max(0, value)),
    ...error === undefined ? [] : [mark(scale, "whisker", value - error, value + error)])));
}

// barTable draws rows of { name, value, error, cells }. headers name the name and the cells.
function barTable([nameHeader, ...headers], rows, alsoCovers) {
  const bars = gauges(rows, alsoCovers);
  const head = element("tr", "", element("th", "", nameHeader), element("th", "gauge"), ...headers.map((text) => element("th", "", text)));
  const body = rows.map(({ name, cells }, i) =>
    element("tr", "", element("td", "", isolated(name)), bars[i], ...cells.map((cell) => element("td", "", cell))));
  return element("div", "", element("table", "", element("thead", "", head), element("tbody", "", ...body)));
}

function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// lineChart draws points of { x, y, error } in the order of x, with a band for the errors. The labels are HTML, so that they keep their size.
function lineChart(points, xTitle, description) {
  const mostDots = 40;
  const xs = scaleOf(points.map((p) => p.x), 6);
  const ys = scaleOf(points.flatMap(({ y, error = 0 }) => [y - error, y + error]));
  const places = (side) => points.map(({ x, y, error = 0 }) => `${xs.at(x)},${100 - ys.at(y + side * error)}`);
  const path = (className, d) => svgElement("path", { class: className, d });
  const labels = (className, scale, side, place) => element("div", className, ...scale.ticks.map((tick) => {
    const label = element("span", "", tickNumber(tick));
    label.style[side] = place(scale.at(tick)) + "%";
    return label;
  }));
  const drawing = svgElement("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": description },
    path("rules", ys.ticks.map((tick) => `M0,${100 - ys.at(tick)}H100`).join("")),
    path("band", `M${[...places(1), ...places(-1).reverse()].join("L")}Z`),
    path("line", `M${places(0).join("L")}`),
    path("dots", points.length > mostDots ? "" : places(0).map((place) => `M${place}h0.001`).join("")));
  return element("div", "graph", labels("y", ys, "top", (at) => 100 - at), drawing, labels("x", xs, "left", (at) => at), element("p", "", xTitle));
}

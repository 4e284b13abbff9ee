// The rows of a comparison: each result's change from A to B, as a bar with its error.

import { element } from "./dom.js";
import { number, signedPercent } from "./format.js";

// Means below this, such as seconds, get three decimals instead of one.
const smallMetric = 100;
const outcomes = { better: "better", worse: "worse", maybe_luck: "may be luck", within_error: "within error", unknown: "error unknown" };

function remarks({ was, options_changed: changed, a, b }) {
  const mean = (figure) => number(figure.mean, Math.abs(figure.mean) < smallMetric ? 3 : 1);
  const eliminated = [a.eliminated && "A", b.eliminated && "B"].filter(Boolean).join(" and ");
  const parts = [
    a.mean !== undefined && `${mean(a)} → ${mean(b)}`,
    a.gain !== undefined && b.gain !== undefined && `gain ${signedPercent(a.gain)} → ${signedPercent(b.gain)}`,
    changed && "options changed",
    eliminated && `eliminated in ${eliminated}`,
  ].filter(Boolean).map((text) => element("span", {}, text));
  return element("small", {}, ...parts, was ? element("span", {}, "was ", element("bdi", {}, was)) : "");
}

// changeRows draws the rows on one axis, with no change in its middle.
export function changeRows(rows) {
  // The error of an eliminated set can be so large that it would leave no room for the bars, so it may run off the axis.
  const mayRunOff = ({ a, b, outcome }) => (a.eliminated || b.eliminated) && outcome !== "better" && outcome !== "worse";
  const reach = Math.max(...rows.map((row) => Math.abs(row.percent ?? 0) + (mayRunOff(row) ? 0 : (row.percent_error ?? 0)))) || 1;

  function markBetween(className, from, to) {
    const mark = element("span", { className });
    const [left, right] = [from, to].sort((x, y) => x - y).map((percent) => 50 + (50 * percent) / reach);
    Object.assign(mark.style, { left: `${left}%`, width: `${right - left}%` });
    return mark;
  }

  return rows.map((row) => {
    const { percent, percent_error: error } = row;
    const marks = percent === undefined ? [] : [markBetween("bar", 0, percent), markBetween("origin", 0, 0)];
    if (error !== undefined) marks.push(markBetween("whisker", percent - error, percent + error));
    const figure = percent === undefined ? ["from 0"] : [signedPercent(percent), element("small", {}, error === undefined ? " ±?" : ` ±${number(error, 2)}`)];
    return element(
      "li",
      { className: row.outcome },
      element("span", { className: "subject" }, element("bdi", { className: "name" }, row.name), remarks(row)),
      element("span", { className: "plot" }, ...marks),
      element("span", { className: "gain" }, ...figure),
      element("span", { className: "state" }, outcomes[row.outcome]),
    );
  });
}

// The top of a ranking: a live sim's front-runners, or the result of a sim that is done.

import { element } from "./dom.js";
import { number, signedPercent } from "./format.js";

// Means below this, such as deaths, get three decimals instead of one.
const smallMetric = 100;

// errorKnown reports whether a row's error was measured. One iteration has none, which an older result does not
// flag. A front-runner has neither flags nor iterations, so its 0 is not believed.
const errorKnown = (row) => !row.error_unknown && (row.iterations === undefined ? row.error > 0 : row.iterations !== 1);

const margin = (row) => (errorKnown(row) ? row.error : 0);

// fights lists a row's result in each scenario: a set's gains, or the baseline's means.
function fights(row, isBaseline) {
  const parts = (row.scenarios ?? []).map((s) => `${s.scenario} ${isBaseline ? number(s.mean, 1) : signedPercent(s.gain)}`);
  return parts.length > 0 ? element("small", { className: "fights" }, element("bdi", {}, parts.join(" · "))) : "";
}

function label(row, isBaseline) {
  const name = element("bdi", { className: "name", title: row.name }, row.option_ignored ? `${row.name} (option ignored)` : row.name);
  const tag = row.winner ? "winner" : row.sidegrade ? "sidegrade" : row.eliminated ? "eliminated" : "";
  return element("span", { className: "label" }, name, tag && element("span", { className: `state ${tag}` }, tag), fights(row, isBaseline));
}

// rankingRows draws the sets in order, with the baseline where it ranks among them.
export function rankingRows({ top, baseline, lower_is_better: lowerIsBetter }) {
  const sign = lowerIsBetter ? -1 : 1;
  const all = baseline ? [...top, baseline] : top;
  // A score is the mean times sign, so that better is further right for any metric.
  const low = Math.min(...all.map((row) => sign * row.mean - margin(row)));
  const high = Math.max(...all.map((row) => sign * row.mean + margin(row)));
  const decimals = all.some((row) => Math.abs(row.mean) >= smallMetric) ? 1 : 3;

  function markBetween(className, from, to) {
    const mark = element("span", { className });
    const [left, right] = [from, to].sort((a, b) => a - b).map((score) => (100 * (score - low)) / (high - low || 1));
    Object.assign(mark.style, { left: `${left}%`, width: `${right - left}%` });
    return mark;
  }

  function plot(row) {
    const score = sign * row.mean;
    const marks = errorKnown(row) ? [markBetween("whisker", score - row.error, score + row.error)] : [];
    if (baseline) {
      const origin = sign * baseline.mean;
      marks.unshift(markBetween(score < origin ? "bar loss" : "bar", origin, score), markBetween("origin", origin, origin));
    }
    return element("span", { className: "plot" }, ...marks);
  }

  function gain(row) {
    if (row === baseline) return ["baseline"];
    if (!baseline?.mean) return [];
    const percent = (100 * sign * (row.mean - baseline.mean)) / Math.abs(baseline.mean);
    const text = signedPercent(percent);
    if (row.gain_error === undefined) return [text]; // a front-runner
    const known = !row.gain_error_unknown && errorKnown(row) && errorKnown(baseline);
    return [text, element("small", known ? {} : { title: "The error is unknown" }, known ? ` ±${number(row.gain_error, 2)}` : " ±?")];
  }

  // With scenarios, the mean only carries the score, and is no fight's figure.
  const mean = (row) => (row.scenarios ? [] : [number(row.mean, decimals), element("small", {}, errorKnown(row) ? ` ±${number(row.error, decimals)}` : " error unknown")]);

  const line = (row, place) =>
    element(
      "li",
      { className: row === baseline ? "baseline" : "set" },
      element("span", { className: "place" }, place),
      label(row, row === baseline),
      plot(row),
      element("span", { className: "mean" }, ...mean(row)),
      element("span", { className: "gain" }, ...gain(row)),
    );

  const rows = top.map((row, i) => line(row, i + 1));
  if (baseline && !top.includes(baseline)) rows.splice(top.findLastIndex((row) => sign * row.mean >= sign * baseline.mean) + 1, 0, line(baseline, ""));
  return rows;
}

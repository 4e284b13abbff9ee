// What differs between the inputs of two sims.

import { element, facts } from "./dom.js";
import { count, number } from "./format.js";

// The API lists no more sets of one kind of edit than this.
const maxListed = 100;
const tags = { "-": "del", "+": "ins", " ": "span" };

// words splits an option where SimC's grammar does, and keeps the separators.
const words = (text) => text.split(/([,=/:&|()<>!*+])/);

// marked is a line with a mark on the stretch in which it differs from its counterpart.
function marked(text, counterpart) {
  const [own, other] = [words(text), words(counterpart)];
  const most = Math.min(own.length, other.length);
  let start = 0;
  while (start < most && own[start] === other[start]) start++;
  let end = 0;
  while (end < most - start && own.at(-1 - end) === other.at(-1 - end)) end++;
  const part = (from, to) => own.slice(from, to).join("");
  return [part(0, start), element("mark", {}, part(start, own.length - end)), part(own.length - end)];
}

// counterparts pairs the lines of a hunk that were replaced one for one.
function counterparts(hunk) {
  const pairs = new Map();
  for (const { 1: removed, 2: added, index } of hunk.map(({ mark }) => mark).join("").matchAll(/(-+)(\+*)/g)) {
    if (removed.length !== added.length) continue;
    for (let i = index; i < index + removed.length; i++) pairs.set(hunk[i], hunk[i + removed.length]).set(hunk[i + removed.length], hunk[i]);
  }
  return pairs;
}

function lineDiff({ hunks, cut }) {
  const gap = (text) => element("span", { className: "gap" }, text);
  const lines = hunks.flatMap((hunk, i) => {
    const pairs = counterparts(hunk);
    const line = (l) => element(tags[l.mark], {}, `${l.mark} `, ...(pairs.has(l) ? marked(l.text, pairs.get(l).text) : [l.text]));
    return [...(i > 0 ? [gap("⋯")] : []), ...hunk.map(line)];
  });
  if (cut) lines.push(gap("⋯ and more than can be shown"));
  return lines.length > 0 ? element("div", { className: "lines", tabIndex: 0 }, ...lines) : "";
}

const section = (title, ...content) => element("div", { className: "edit" }, element("h3", {}, title), ...content);

function setEdits(verb, { total, sets }, moreButton) {
  if (total === 0) return [];
  const name = (text) => element("bdi", {}, text);
  const items = sets.flatMap((set) => [element("p", {}, ...(set.was ? [name(set.was), " → "] : []), name(set.name)), lineDiff(set.options)]);
  if (total > sets.length) {
    const rest = element("span", { className: "quiet" }, `and ${number(total - sets.length)} more`);
    items.push(element("div", { className: "spread" }, rest, sets.length < maxListed ? moreButton() : ""));
  }
  return [section(`${count(total, "set")} ${verb}`, ...items)];
}

// inputChanges returns a section for each kind of change. moreButton makes a button that asks for longer lists.
export function inputChanges(input, moreButton) {
  if (input.same) return [element("p", {}, "Nothing: the input and the options are the same.")];
  const { options, base } = input;
  const values = options.map(({ name, a, b }) => [name, `${a || "none"} → ${b || "none"}`]);
  return [
    ...(options.length > 0 ? [section("Options", element("dl", { className: "options" }, ...facts(values)))] : []),
    ...(base.hunks.length > 0 || base.cut ? [section(`Base: ${count(base.added, "line")} added, ${number(base.removed)} removed`, lineDiff(base))] : []),
    ...["changed", "added", "removed", "renamed"].flatMap((verb) => setEdits(verb, input[verb], moreButton)),
  ];
}

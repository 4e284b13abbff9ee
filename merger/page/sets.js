// The sets, numbered from 0: the ranking, then the failed ones. blocks.go describes a block.

const [flagEliminated, flagSidegrade, flagOptionIgnored, flagWinner, flagErrorUnknown, flagGainErrorUnknown] = [1, 2, 4, 8, 16, 32];
const blockElements = [...document.querySelectorAll("script.block")];
const blocks = [];

const blockAt = (n) => blocks[n] ??= JSON.parse(blockElements[n].textContent);

// setAt leaves an error undefined if it is unknown.
function setAt(index) {
  const b = blockAt(Math.floor(index / sim.block_size));
  const i = index % sim.block_size;
  const options = () => b.options[i].map((line) => b.lines[line]);
  if (index >= rankedCount) return { name: b.names[i], options, failed: true, reason: b.failures[i - b.means.length] };
  const known = (error) => error < 0 ? undefined : error;
  const has = (flag) => Boolean(b.flags[i] & flag);
  return {
    name: b.names[i], options, place: index + 1, iterations: b.iterations[i], round: b.rounds[i], further: b.further[i],
    mean: b.means[i], error: has(flagErrorUnknown) ? undefined : b.errors[i],
    gain: b.gains[i], gainError: has(flagGainErrorUnknown) ? undefined : b.gain_errors[i],
    inScenarios: b.scenarios?.[i].map(([mean, error, gain, gainError]) => ({ mean, error: known(error), gain, gainError: known(gainError) })),
    eliminated: has(flagEliminated), sidegrade: has(flagSidegrade), optionIgnored: has(flagOptionIgnored), winner: has(flagWinner),
  };
}

const best = rankedCount > 0 ? setAt(0) : null;
const figure = figureFormat(Math.abs(baseline?.mean || best?.mean || 0));
const isBaseline = (set) => summary.of_actors && set.name === baseline.name;
const beatsBaseline = (set) => set.gain > (set.gainError ?? Infinity);
const gainTone = (set) => beatsBaseline(set) ? "good" : -set.gain > (set.gainError ?? Infinity) ? "bad" : "";

// lagOf is how far a set is behind another, and the error of that, in percent of the other's mean.
function lagOf(set, other) {
  const scale = 100 / Math.abs(other.mean);
  const known = set.error !== undefined && other.error !== undefined;
  return { lag: (summary.lower_is_better ? -scale : scale) * (other.mean - set.mean), error: known ? scale * Math.hypot(set.error, other.error) : undefined };
}

// loosely is a pattern for text in which "_" is a space and apostrophes do not count. So "Algeth'ar Puzzle", as
// the game writes it, with the curly apostrophe of a phone or with none, and algethar_puzzle all find each other.
const loosely = (text) => [...text.replace(/['’‘ʼ`]/g, "")]
  .map((c) => /[\s_]/.test(c) ? "[\\s_]" : c.replace(/[\\^$.*+?()[\]{}|]/, "\\$&")).join("['’‘ʼ`]?");

// findSets gives the numbers of the sets that pass keep and fit the query, or null if signal aborts it. First come
// those of exactly that name, then those whose name holds it. Without an exact one, those follow that have every word
// in their name, items or options. It pauses now and then, so that the page responds to typing even in the largest report.
async function findSets(query, keep, signal) {
  const [sliceMillis, longestQuery] = [30, 1000];
  query = query.slice(0, longestQuery);
  const words = query.split(/\s+/).filter(Boolean).map((word) => new RegExp(loosely(word), "i"));
  const [phrase, wholeName] = [new RegExp(loosely(query), "i"), new RegExp(`^${loosely(query)}['’]?$`, "i")];
  const [exact, named, others] = [[], [], []];
  let pauseAt = performance.now() + sliceMillis;
  for (let n = 0; n < blockElements.length; n++) {
    const b = blockAt(n);
    if (words.length > 0 && sim.captions.length > 0) b.captions ??= b.lines.map(captionOf);
    const lineHas = words.map((word) => b.lines.map((line, i) => word.test(line) || b.captions?.[i] && word.test(b.captions[i])));
    b.names.forEach((name, i) => {
      const index = n * sim.block_size + i;
      const matches = words.every((word, w) => word.test(name) || b.options[i].some((line) => lineHas[w][line]));
      if (matches && (!keep || keep(setAt(index)))) (!phrase.test(name) ? others : wholeName.test(name) ? exact : named).push(index);
    });
    if (performance.now() > pauseAt) {
      await new Promise((resume) => setTimeout(resume));
      if (signal.aborted) return null;
      pauseAt = performance.now() + sliceMillis;
    }
  }
  return exact.concat(named, exact.length > 0 ? [] : others);
}

// ignoredOption returns the option of one of ignored.go's warnings, or undefined for any other warning.
const ignoredOption = (warning) => / ran without the option "(.*?)", which SimC does not know\.$/.exec(warning)?.[1];

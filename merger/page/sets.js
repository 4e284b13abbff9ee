// The sets, numbered from 0: the ranking, then the failed ones. blocks.go describes a block.

const [flagEliminated, flagSidegrade, flagOptionIgnored] = [1, 2, 4];
const blockElements = [...document.querySelectorAll("script.block")];
const blocks = [];

const blockAt = (n) => blocks[n] ??= JSON.parse(blockElements[n].textContent);

function setAt(index) {
  const b = blockAt(Math.floor(index / sim.block_size));
  const i = index % sim.block_size;
  const options = () => b.options[i].map((line) => b.lines[line]);
  if (index >= rankedCount) return { name: b.names[i], options, failed: true, reason: b.failures[i - b.means.length] };
  const eliminated = Boolean(b.flags[i] & flagEliminated);
  return {
    name: b.names[i], options, place: index + 1, mean: b.means[i], error: b.errors[i], gain: b.gains[i], gainError: b.gain_errors[i],
    iterations: b.iterations[i], round: b.rounds[i], eliminated, sidegrade: Boolean(b.flags[i] & flagSidegrade),
    optionIgnored: Boolean(b.flags[i] & flagOptionIgnored),
    winner: !eliminated && index < (race?.top || 1),
  };
}

const best = rankedCount > 0 ? setAt(0) : null;
const figure = figureFormat(Math.abs(baseline?.mean || best?.mean || 0));
const beatsBaseline = (set) => set.gain > set.gainError;
const gainTone = (set) => beatsBaseline(set) ? "good" : set.gain < -set.gainError ? "bad" : "";

// wordPatterns takes "_" for a space, so that "icy flow" and "icy_flow" find each other.
const wordPatterns = (query) =>
  query.split(/\s+/).filter(Boolean).map((word) => new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll("_", "[_ ]"), "i"));

// findSets gives the numbers of the sets that pass keep and have every word in their name or options, or null
// if signal aborts it. It pauses now and then, so that the page responds to typing even in the largest report.
async function findSets(query, keep, signal) {
  const sliceMillis = 30;
  const words = wordPatterns(query);
  const found = [];
  let pauseAt = performance.now() + sliceMillis;
  for (let n = 0; n < blockElements.length; n++) {
    const b = blockAt(n);
    const lineHas = words.map((word) => b.lines.map((line) => word.test(line)));
    b.names.forEach((name, i) => {
      const index = n * sim.block_size + i;
      const matches = words.every((word, w) => word.test(name) || b.options[i].some((line) => lineHas[w][line]));
      if (matches && (!keep || keep(setAt(index)))) found.push(index);
    });
    if (performance.now() > pauseAt) {
      await new Promise((resume) => setTimeout(resume));
      if (signal.aborted) return null;
      pauseAt = performance.now() + sliceMillis;
    }
  }
  return found;
}


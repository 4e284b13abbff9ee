// Formatting of numbers and times.

// A duration switches from seconds to minutes, and from minutes to hours, at this number.
const maxInSmallerUnit = 90;
// A forecast closer than this reads "any moment".
const imminentSeconds = 3;

export const number = (n, decimals = 0) =>
  n.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

// percent rounds down, so that only what is finished reads 100%.
export const percent = (fraction) => `${Math.floor(100 * fraction)}%`;

export const signedPercent = (percent) => `${percent < 0 ? "−" : "+"}${number(Math.abs(percent), 2)}%`;

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < maxInSmallerUnit) return `${Math.round(seconds)} s`;
  if (minutes < maxInSmallerUnit) return `${minutes} min`;
  return `${number(Math.floor(minutes / 60))} h ${minutes % 60} min`;
}

// nodeSeconds gives a small cost a decimal, so that it does not read as none.
export const nodeSeconds = (seconds) => number(seconds, seconds < 100 && !Number.isInteger(seconds) ? 1 : 0);

// engineName has the start of the hash, since two builds can have had one name.
export const engineName = (engine) => `${engine.name} (${shortHash(engine)})`;
export const shortHash = ({ hash }) => hash.slice(0, 12);

// between is the duration from one time to another. Each is a text from the API, or in milliseconds.
export const between = (from, to) => duration(Math.max(new Date(to) - new Date(from), 0) / 1000);

// clock leaves out the date of a time that is today.
export function clock(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, { dateStyle: today ? undefined : "medium", timeStyle: "short" });
}

// expected says how far off a forecast time is from now, which is in milliseconds.
export function expected(time, now) {
  if (!time) return "";
  const seconds = (Date.parse(time) - now) / 1000;
  return seconds < imminentSeconds ? "any moment" : `in about ${duration(seconds)}`;
}

// simSize says how many sets, actors or choices a sim has.
export function simSize({ sets, actors, choices, groups }) {
  if (choices) return `${count(choices, "choice")} in ${count(groups, "group")}`;
  return actors ? count(actors, "actor") : count(sets, "set");
}

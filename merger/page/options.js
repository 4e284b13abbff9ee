// SimC's options as the page reads them: lines, items, and the names that the input's comments give them.

const slots = new Map(Object.entries({
  head: "Head", neck: "Neck", shoulder: "Shoulders", back: "Back", chest: "Chest", shirt: "Shirt", tabard: "Tabard", wrist: "Wrists",
  hands: "Hands", waist: "Waist", legs: "Legs", feet: "Feet", finger1: "Ring 1", finger2: "Ring 2",
  trinket1: "Trinket 1", trinket2: "Trinket 2", main_hand: "Main hand", off_hand: "Off hand",
}));
const slotAliases = new Map(Object.entries({
  shoulders: "shoulder", wrists: "wrist", hand: "hands", leg: "legs", foot: "feet", ring1: "finger1", ring2: "finger2",
}));

// cut splits at the first separator.
function cut(text, separator) {
  const at = text.indexOf(separator);
  return at < 0 ? [text, ""] : [text.slice(0, at), text.slice(at + 1)];
}

// optionOf returns a line's name and value. A quote is never part of either.
const optionOf = (line) => cut(line.replaceAll('"', ""), "=");

// settingsOf returns the value that each option has after the lines. One that ends in "+" adds to its value so far, or to that in earlier.
function settingsOf(lines, earlier) {
  const settings = new Map();
  for (const line of lines) {
    const [written, value] = optionOf(line);
    const bare = written.replace(/\+$/, "");
    const name = slotAliases.get(bare) ?? bare;
    settings.set(name, bare === written ? value : (settings.get(name) ?? earlier?.get(name) ?? "") + value);
  }
  return settings;
}

// itemOf takes "name,id=1,bonus_id=3/2" apart. Two ways to write one item have the same key.
function itemOf(value) {
  const [token, ...rest] = value.split(",");
  const parts = new Map(rest.filter(Boolean).map((part) => cut(part, "=")));
  if (parts.has("bonus_id")) parts.set("bonus_id", parts.get("bonus_id").split(/[/:]/).sort().join("/"));
  const id = parts.get("id");
  return { token, id, parts, key: [id ? "" : token, ...[...parts].map((part) => part.join("=")).sort()].join(",") };
}

const [itemCaptions, namesByID, loadoutNames] = [new Map(), new Map(), new Map()];
for (const { value, name, level } of sim.captions) {
  if (level === undefined) {
    loadoutNames.set(value, name);
  } else {
    const { key, id } = itemOf(value);
    itemCaptions.set(key, `${name} (${level})`);
    namesByID.set(id, name);
  }
}

// itemName prefers a comment on this very item. One on the same ID gives its name, but may be of another level.
function itemName({ token, id, parts, key }) {
  const name = namesByID.get(id) ?? (token ? titled(token) : id ? `Item ${id}` : "Nothing");
  return itemCaptions.get(key) ?? (parts.has("ilevel") ? `${name} (${parts.get("ilevel")})` : name);
}

// captionOf is what the comments call a line's item or talents, or "".
function captionOf(line) {
  if (line.startsWith("talents=")) return loadoutNames.size > 0 && loadoutNames.get(optionOf(line)[1]) || "";
  return namesByID.get(/,id=(\d+)/.exec(line)?.[1]) ?? "";
}

// The base input, if the page has it. profile.go describes it.
const { profile } = sim;
const sectionEnd = (n) => profile.starts[n + 1] ?? profile.lines.length;

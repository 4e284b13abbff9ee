// What a set changes, against the baseline. A change is { what, added, removed, notes }: a slot or an option,
// and three lists of text. It may also have the item that stays, the option's new value, or a talent loadout.

// simOptions belong to no actor, even where they stand among one's lines.
const simOptions = /^(iterations|target_error|max_time|vary_combat_length|fight_style|desired_targets|single_actor_batch|relative_difference_base|report_.*|override\..*)$/;

const actorSections = new Map(profile?.starts.map((line, n) => [cut(optionOf(profile.lines[line])[1], ",")[0], n]));

// actorSettings returns an actor's own options on top of those that it copies.
function actorSettings(name) {
  const chain = [];
  for (let n = actorSections.get(name); n >= 0;) {
    chain.unshift(profile.lines.slice(profile.starts[n] + 1, sectionEnd(n)));
    const [option, value] = optionOf(profile.lines[profile.starts[n]]);
    const source = cut(value, ",")[1];
    n = option === "copy" ? Math.min(n - 1, source ? actorSections.get(source) : n - 1) : -1;
  }
  return new Map([...settingsOf(chain.flat())].filter(([option]) => !simOptions.test(option)));
}

function readBaseSettings() {
  if (summary.of_actors) return actorSections.has(baseline.name) ? actorSettings(baseline.name) : null;
  const { lines, starts, main } = profile;
  return settingsOf([...lines.slice(0, starts[0]), ...lines.slice(starts[main], sectionEnd(main))]);
}
const baseSettings = profile ? readBaseSettings() : null;

const partNames = new Map(Object.entries({ enchant_id: "enchant", gem_id: "gems", bonus_id: "bonuses", ilevel: "level" }));

function itemChange(slot, before, after) {
  const [old, item] = [itemOf(before ?? ""), itemOf(after ?? "")];
  if (old.key === item.key) return null;
  const sameItem = item.id ? item.id === old.id : !old.id && item.token === old.token;
  const oldName = itemName(old);
  // With only another enchant or gem, an item keeps the level that its comment gave.
  const keepsLevel = sameItem && !itemCaptions.has(item.key) && ["ilevel", "bonus_id"].every((part) => old.parts.get(part) === item.parts.get(part));
  const name = keepsLevel ? oldName : itemName(item);
  const change = { what: slots.get(slot), added: [], removed: [], notes: [] };
  if (name !== oldName) Object.assign(change, { added: [name], removed: oldName === "Nothing" ? [] : [oldName] });
  // Of another item, only what the player must add to it is of interest.
  for (const part of new Set([...item.parts.keys(), ...old.parts.keys()])) {
    const [was, is] = [old.parts.get(part), item.parts.get(part)];
    const toldByName = name !== oldName && /^(ilevel|bonus_id|content_tuning)$/.test(part);
    if (was === is || toldByName || !(sameItem || /^(enchant|gem)/.test(part))) continue;
    change.notes.push(`${partNames.get(part) ?? part.replaceAll("_", " ")}: ${was ?? "none"} → ${is ?? "none"}`);
  }
  if (name === oldName) change.item = name;
  return change;
}

// ranksOf reads "icy_flow:1/avalanche:2". The game's export string has no ranks, and stays one entry.
function ranksOf(value = "") {
  const ranks = new Map(value.split("/").filter((entry) => entry.includes(":")).map((entry) => cut(entry, ":")));
  const loadout = value.split("/").filter((entry) => !entry.includes(":")).join("/").replace(/^\/+$/, "");
  return { loadout, ranks: new Map([...ranks].filter(([, rank]) => rank !== "0")) };
}

function talentChange(option, before, after) {
  const [old, now] = [ranksOf(before), ranksOf(after)];
  const only = (a, b) => [...a.ranks].filter(([talent]) => !b.ranks.has(talent)).map(([talent, rank]) => titled(talent) + (rank === "1" ? "" : ` ${rank}`));
  const notes = [...now.ranks].filter(([talent, rank]) => (old.ranks.get(talent) ?? rank) !== rank)
    .map(([talent, rank]) => `${titled(talent)}: rank ${old.ranks.get(talent)} → ${rank}`);
  const change = { what: titled(option), added: only(now, old), removed: only(old, now), notes };
  if (now.loadout && now.loadout !== old.loadout) {
    change.removed = []; // The string may well hold them.
    change.added.unshift(loadoutNames.has(now.loadout) ? `Loadout “${loadoutNames.get(now.loadout)}”` : "Another loadout");
    change.loadout = now.loadout;
  } else if (old.loadout && !now.loadout) {
    change.removed.unshift("The baseline's loadout");
  }
  return change.added.length + change.removed.length + notes.length > 0 ? change : null;
}

// listChange compares actions or raid events entry by entry.
function listChange(option, before = "", after = "") {
  const [old, now] = [before, after].map((value) => value.split("/").filter(Boolean));
  if (old.join("/") === now.join("/")) return null;
  const only = (a, b) => [...new Set(a).difference(new Set(b))];
  const [added, removed] = [only(now, old), only(old, now)];
  return { what: option, added, removed, notes: added.length + removed.length === 0 ? ["in another order"] : [] };
}

function changeOf(option, before, after) {
  if (before === after) return null;
  if (slots.has(option)) return itemChange(option, before, after);
  if (option.endsWith("talents")) return talentChange(option, before, after);
  if (/^(actions|raid_events)\b/.test(option)) return listChange(option, before, after);
  return { what: titled(option), value: after || "default", added: [], removed: [], notes: before ? [`was ${before}`] : [] };
}

// changesOf lists the slots in the game's order, and then the rest. It is null if the page lacks the base.
function changesOf(set) {
  if (!baseSettings || summary.of_actors && !actorSections.has(set.name)) return null;
  const settings = summary.of_actors ? actorSettings(set.name) : settingsOf(set.options(), baseSettings);
  const touched = new Set([...settings.keys(), ...summary.of_actors ? baseSettings.keys() : []]);
  return [...new Set([...slots.keys(), ...touched])].filter((option) => touched.has(option))
    .map((option) => changeOf(option, baseSettings.get(option), settings.get(option))).filter(Boolean);
}

// gistOf is a set's changes in a line, for its row. That is drawn at every scroll, so it skips what would take long.
function gistOf(set) {
  const [mostBytes, length] = [16_000, 160];
  const lines = summary.of_actors ? profile?.lines ?? [] : set.options();
  if (set.failed || lines.reduce((bytes, line) => bytes + line.length, 0) > mostBytes) return "";
  const gist = ({ what, added, value }) => value ? `${what} ${value}` : added.join(", ") || what;
  const namedFirst = (changesOf(set) ?? []).sort((a, b) => Math.sign(b.added.length) - Math.sign(a.added.length));
  return shortened(namedFirst.map(gist).join(" · "), length);
}

// changeList returns the contents of a <dl>, with at most limit changes.
function changeList(changes, limit) {
  const [mostEntries, longest] = [30, 200];
  const entries = (tag, texts) => [
    ...texts.slice(0, mostEntries).map((text) => element(tag, "", isolated(shortened(text, longest)))),
    ...texts.length > mostEntries ? [element("small", "", `and ${whole(texts.length - mostEntries)} more`)] : [],
  ];
  const list = changes.slice(0, limit).flatMap(({ what, item, value, added, removed, notes, loadout }) => [
    element("dt", "", isolated(shortened(what, longest))),
    element("dd", "", ...entries("span", item ? [item] : []), ...entries("b", value ? [value] : []),
      ...entries("ins", added), ...entries("del", removed), ...entries("small", notes),
      ...loadout ? [copyButton("Copy for the game", () => loadout, "link")] : []),
  ]);
  if (changes.length > limit) list.push(element("dd", "whole", `And ${plural(changes.length - limit, "further change")}.`));
  return list;
}

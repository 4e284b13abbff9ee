// The input with one set applied, in a form that SimC runs without simfleet.

// SimC lets a simple option of a set replace the actor's last one of that name, and puts any other at the actor's end.
const replacesInPlace = (name, value) => !value.includes("=") && !/^(actions|items|raid_events|(class_|spec_|hero_)?talents)/.test(name);

const comment = (text) => "# " + visible(text).replace(/\s/g, " ");

function inputWith(set) {
  const { lines, starts, main } = profile;
  const [actor, added] = [lines.slice(starts[main], sectionEnd(main)), []];
  const lastLine = new Map(actor.map((line, at) => [optionOf(line)[0], at]));
  // An item replaces the one in its slot too, which reads better and means the same unless a slot has two spellings.
  const written = new Set([...lastLine.keys(), ...set.options().map((line) => optionOf(line)[0])]);
  const hasOtherSpelling = (name) => [...slotAliases].some(([alias, slot]) => slot === name && written.has(alias));
  for (const line of set.options()) {
    const [name, value] = optionOf(line);
    const isOnlyLineOfSlot = slots.has(name) && !hasOtherSpelling(name);
    if (lastLine.has(name) && (replacesInPlace(name, value) || isOnlyLineOfSlot)) actor[lastLine.get(name)] = line;
    else added.push(line);
  }
  const all = [...lines.slice(0, starts[main]), ...actor, ...added, ...lines.slice(sectionEnd(main))];
  // The comments go back in, so that a sim of this input knows the names too.
  const captioned = (line) => {
    const caption = itemCaptions.get(itemOf(optionOf(line)[1]).key);
    return caption ? [comment(caption), line] : [line];
  };
  return [comment(`With the set "${set.name}" applied`), ...all.filter((line) => !line.startsWith("profileset_")).flatMap(captioned), ""].join("\n");
}

// applyButtons is empty where there is no such input: for an actor, or in a page without the base.
const applyButtons = (set, className) =>
  profile && !summary.of_actors ? [copyButton("Copy the input with this set", () => inputWith(set), className)] : [];

// The form's part for Top Gear: the items that an export offers, which the player can untick, and the slots to lock.
// The dispatcher reads the export. The hidden fields "lock" and "leave_out" hold what the player has chosen.

import { call } from "./api.js";
import { byId, element, setText } from "./dom.js";
import { count } from "./format.js";

// How long typing must pause before the list is fetched again.
const typingMillis = 400;

const namesIn = (id) => byId(id).value.split(",").filter(Boolean);
const title = (name) => name[0].toUpperCase() + name.slice(1).replace("_", " ");

// listing is the latest request for the list. It is aborted when a newer one starts.
let listing;
let typingTimer;

function checkbox(properties, text) {
  return element("label", { className: "check" }, element("input", { type: "checkbox", ...properties }), element("bdi", {}, text));
}

function groupField({ name, slots, items }) {
  const [locked, leftOut] = [namesIn("lock"), namesIn("leave-out")];
  const keep = ({ name: slot, worn }) =>
    checkbox({ className: "keep", value: slot, checked: locked.includes(slot) }, `Lock to ${worn ?? "an empty slot"}`);
  const offer = (item) => checkbox({ className: "offer", value: item, checked: !leftOut.includes(item) }, item);
  return element("fieldset", {}, element("legend", {}, title(name)), ...items.map(offer), ...slots.map(keep));
}

// readBoxes copies the boxes to the hidden fields, which drops any names that the input no longer has.
function readBoxes() {
  const values = (selector) => [...byId("gear-groups").querySelectorAll(selector)].map((box) => box.value);
  byId("lock").value = values(".keep:checked").join(",");
  byId("leave-out").value = values(".offer:not(:checked)").join(",");
  for (const group of byId("gear-groups").children) {
    const allKept = !group.querySelector(".keep:not(:checked)");
    for (const box of group.querySelectorAll(".offer")) box.disabled = allKept;
  }
  const tried = values(".offer:checked:enabled").length;
  setText("gear-note", `Trying ${tried} of ${count(values(".offer").length, "item")}. Untick those that you would not use. What you wear is always tried.`);
}

// listGear shows what the input offers, if Top Gear is on. readInput returns the input's text or bytes.
export async function listGear(readInput) {
  clearTimeout(typingTimer);
  listing?.abort();
  const { signal } = (listing = new AbortController());
  const on = byId("top-gear").checked;
  byId("gear").hidden = byId("gear").disabled = !on;
  if (!on) return;
  try {
    const body = await readInput();
    const path = `/v1/gear?no_enchant_copy=${byId("no-enchant-copy").checked}`;
    const { groups } = body ? await call(path, { method: "POST", body, signal }) : { groups: [] };
    if (signal.aborted) return;
    byId("gear-groups").replaceChildren(...groups.map(groupField));
    if (groups.length > 0) readBoxes();
    else setText("gear-note", "No bag items or saved loadouts so far. Type /simc in the game, and paste all of its text above.");
  } catch (failure) {
    if (signal.aborted) return;
    byId("gear-groups").replaceChildren();
    setText("gear-note", failure.message);
  }
}

// listGearSoon is listGear for an input that is being typed.
export function listGearSoon(readInput) {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => listGear(readInput), typingMillis);
}

byId("gear-groups").addEventListener("change", readBoxes);

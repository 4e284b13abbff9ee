// The form's choice of an engine, and its tick for reuse, which needs one.

import { call } from "./api.js";
import { byId, setText } from "./dom.js";

const list = byId("engine");
const tick = byId("reuse");
// The tick has no name. This field sends it, since "off" must be sent too. While it is empty, the cluster's default holds.
const sent = byId("reuse-sent");

// offer is what the cluster has: { engines, default, reuse }. It is undefined until that has loaded.
let offer;
// wanted is the user's own choice about reuse, or undefined if they have made none.
let wanted;

function offerEngines(chosen) {
  const options = (offer?.engines ?? []).map(({ name }) => new Option(name, name));
  // An engine that is gone stays chosen, so that the sim is refused, and does not run on another unnoticed.
  if (chosen && !options.some(({ value }) => value === chosen)) options.push(new Option(offer ? `${chosen} (removed)` : chosen, chosen));
  list.replaceChildren(new Option(offer?.default ? `${offer.default} (default)` : "the nodes' own", ""), ...options);
  list.value = chosen;
  byId("engine-field").hidden = options.length === 0;
  showReuse();
}

function showReuse() {
  tick.disabled = Boolean(offer) && !list.value && !offer.default;
  const reuse = tick.disabled ? false : (wanted ?? offer?.reuse);
  tick.checked = Boolean(reuse);
  sent.value = reuse ?? "";
  const remedy = offer?.engines.length ? "Choose one below." : "An operator can add one with simfleet engine add.";
  setText("reuse-note", tick.disabled ? `Needs an engine, since only the same build gives the same results. ${remedy}` : "Counts the samples of your earlier sims of the same base again, and runs only what is missing");
}

// showEngine fills in a sim's options, which may be before the cluster's offer has loaded.
export function showEngine({ engine = "", reuse }) {
  // The browser's history keeps the form's values as text.
  wanted = { true: true, false: false }[reuse];
  offerEngines(engine);
}

export async function loadEngines() {
  const [engines, { hcl }] = await Promise.all([call("/v1/engines"), call("/v1/settings")]);
  // The dispatcher writes out every setting, each on a line of its own.
  offer = { ...engines, reuse: /^reuse *= *true$/m.test(hcl) };
  offerEngines(list.value);
}

list.addEventListener("change", showReuse);
tick.addEventListener("change", () => {
  wanted = tick.checked;
  showReuse();
});

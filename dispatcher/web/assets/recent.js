// What this browser remembers of its user: their sims, and the name and tier that they submit with.

const simsKey = "recent";
const senderKey = "sender";
const kept = 10;

// recent lists { id, label, time }, newest first. Without ACLs the history has everyone's sims, and these are
// the user's own.
export const recent = () => JSON.parse(localStorage.getItem(simsKey)) ?? [];

export function remember(sim) {
  localStorage.setItem(simsKey, JSON.stringify([sim, ...recent().filter(({ id }) => id !== sim.id)].slice(0, kept)));
}

export const forgetSim = (gone) => localStorage.setItem(simsKey, JSON.stringify(recent().filter(({ id }) => id !== gone)));

// sender is { user, tier }, as far as the user has filled them in.
export const sender = () => JSON.parse(localStorage.getItem(senderKey)) ?? {};

export const rememberSender = (change) => localStorage.setItem(senderKey, JSON.stringify({ ...sender(), ...change }));

export function forget() {
  localStorage.removeItem(simsKey);
  localStorage.removeItem(senderKey);
}

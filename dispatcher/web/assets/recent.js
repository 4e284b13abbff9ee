// What this browser remembers of its user: their sims, and the name and tier that they submit with.

const simsKey = "recent";
const senderKey = "sender";
const kept = 10;

// recent lists { id, label, time }, newest first. The dispatcher lists only live sims, so this is the way back to
// one that ended after its tab was closed.
export const recent = () => JSON.parse(localStorage.getItem(simsKey)) ?? [];

export function remember(sim) {
  localStorage.setItem(simsKey, JSON.stringify([sim, ...recent().filter(({ id }) => id !== sim.id)].slice(0, kept)));
}

// sender is { user, tier }, as far as the user has filled them in.
export const sender = () => JSON.parse(localStorage.getItem(senderKey)) ?? {};

export const rememberSender = (change) => localStorage.setItem(senderKey, JSON.stringify({ ...sender(), ...change }));

export function forget() {
  localStorage.removeItem(simsKey);
  localStorage.removeItem(senderKey);
}

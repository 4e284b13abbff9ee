// Calls to the dispatcher. They ask for a token when one is needed, and wait
// out a change of leader.

import { byId, setText } from "./dom.js";
import { forget } from "./recent.js";

const tokenKey = "token";
const retryMillis = 1000;
// A request that takes longer is given up and tried again: the leader may have frozen.
const readTimeoutMillis = 20_000;

const unauthorized = 401;
// From this status up, no leader has answered, and the call is tried again.
const badGateway = 502;

// Refusal is an answer that call does not try again after.
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

const sleep = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

export const signedIn = () => Boolean(sessionStorage.getItem(tokenKey));

let clockOffsetMillis = 0;

// now is the time by the dispatcher's clock. Forecasts are compared with it, since this device's clock may be
// wrong.
export const now = () => Date.now() + clockOffsetMillis;

// call sends a request and returns the answer's JSON, or what read returns for it. It retries until it gets a
// success or a Refusal, so it is only for requests that are safe to repeat. If signal is aborted, it throws the reason.
export async function call(path, { method = "GET", body, read, signal, limitTime = !body && !read } = {}) {
  for (;;) {
    const token = sessionStorage.getItem(tokenKey);
    try {
      const answer = await fetch(path, {
        method,
        body,
        cache: "no-store",
        headers: token ? { "X-Nomad-Token": token } : {},
        signal: limitTime ? AbortSignal.timeout(readTimeoutMillis) : signal,
      });
      if (answer.status < badGateway) setText("outage");
      if (answer.ok) {
        clockOffsetMillis = Date.parse(answer.headers.get("Date")) - Date.now() || 0;
        return await (read ? read(answer) : answer.json());
      }
      // A proxy in front of the dispatcher does not answer in JSON.
      const { error } = await answer.json().catch(() => ({ error: `the answer has the status ${answer.status}` }));
      if (answer.status === unauthorized) {
        await signIn(token, error);
        continue;
      }
      if (answer.status < badGateway) throw new Refusal(answer.status, error);
      setText("outage", `Waiting for the dispatcher: ${error}. Accepted sims lose nothing.`);
    } catch (failure) {
      if (failure instanceof Refusal) throw failure;
      if (signal?.aborted) {
        setText("outage");
        throw signal.reason;
      }
      setText("outage", "The dispatcher does not answer. Trying again; accepted sims lose nothing.");
    }
    await sleep(retryMillis);
  }
}

// readPage is call's read for a list of sims. next is the path of the next page, if there is one.
export async function readPage(answer) {
  return {
    sims: await answer.json(),
    total: Number(answer.headers.get("Simfleet-Total")),
    next: answer.headers.get("Link")?.match(/<(.*)>/)[1],
  };
}

// runAction runs an action, and shows why it failed.
export async function runAction(action) {
  setText("refusal");
  try {
    await action();
  } catch (failure) {
    setText("refusal", failure.message);
  }
}

const dialog = byId("sign-in");

// signIn asks the user for a token in place of the refused one. It returns at once if another call has already
// got a new one.
async function signIn(refused, reason) {
  if (sessionStorage.getItem(tokenKey) !== refused) return;
  if (!dialog.open) {
    setText("token-refusal", refused ? reason : "");
    dialog.showModal();
  }
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
}

dialog.addEventListener("submit", () => {
  sessionStorage.setItem(tokenKey, byId("token").value.trim());
  byId("token").value = "";
  byId("sign-out").hidden = false;
});

byId("sign-out").hidden = !signedIn();
byId("sign-out").addEventListener("click", () => {
  sessionStorage.clear();
  forget();
  location.reload();
});

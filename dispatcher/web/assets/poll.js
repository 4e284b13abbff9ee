// Keeping a view up to date.

import { setText } from "./dom.js";

const retryMillis = 2000;
// With these statuses the request itself is at fault, and asking again would not help.
const hopeless = [400, 403, 404];

let endPause;
let woken = false;

// wake has the next step run at once.
export function wake() {
  woken = true;
  endPause?.();
}

// pause lasts for the given time, and then for as long as the tab is hidden.
async function pause(millis) {
  if (!woken && millis > 0) {
    await new Promise((resolve) => {
      endPause = resolve;
      setTimeout(resolve, millis);
    });
    await new Promise(requestAnimationFrame);
  }
  woken = false;
}

// poll repeats step, which returns the milliseconds until its next turn, or nothing once it is finished. A step
// that fails is repeated too, while the page says that it is out of date. A view has one poll.
export async function poll(step) {
  for (;;) {
    let millis = retryMillis;
    try {
      millis = await step();
      setText("stale");
    } catch (failure) {
      if (hopeless.includes(failure.status)) {
        setText("stale");
        return setText("refusal", failure.message);
      }
      setText("stale", `This page may be out of date: ${failure.message}. Trying again.`);
    }
    if (millis === undefined) return;
    await pause(millis);
  }
}

document.addEventListener("visibilitychange", () => document.hidden || wake());

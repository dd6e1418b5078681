/** Keeps what is on the screen current, from the daemon's stream of changes. */

import { afterChanges, send, session } from "./api.js";
import { notice } from "./shared/controls.js";
import { Refusal } from "./shared/daemon.js";
import { h, update } from "./shared/dom.js";
import { sleep } from "./shared/time.js";

/** @import {Child} from "./shared/dom.js" */

const RETRY_MS = 2000;
const LEAST_MS_APART = 250;

/** @type {Set<{topics: string[], refresh: () => void}>} */
const followers = new Set();

/** @param {string[]} [topics] all of them, if left out */
function announce(topics) {
  for (const follower of followers) {
    if (!topics || follower.topics.some((topic) => topics.includes(topic))) follower.refresh();
  }
}
session.addEventListener("changed", () => announce());

/**
 * Runs `work` now and after each change to a topic, one run at a time.
 * @param {AbortSignal} until @param {string[]} topics @param {() => Promise<unknown>} work
 * @returns {() => void} asks for another run
 */
export function follow(until, topics, work) {
  let [running, stale] = [false, false];
  async function refresh() {
    stale = true;
    if (running) return;
    running = true;
    while (stale && !until.aborted) {
      stale = false;
      // The next change tries again, and the shell says so when the daemon is gone.
      await work().catch((error) => error instanceof Refusal || reportError(error));
      if (stale) await sleep(LEAST_MS_APART);
    }
    running = false;
  }
  const follower = { topics, refresh };
  followers.add(follower);
  until.addEventListener("abort", () => followers.delete(follower));
  refresh();
  return refresh;
}

/**
 * An element that shows what `render` gives, again after each change to a topic.
 * @param {AbortSignal} until @param {string[]} topics @param {() => Promise<Child>} render
 */
export function live(until, topics, render) {
  const element = h("div.live");
  const refresh = follow(until, topics, async () => {
    try {
      update(element, await afterChanges(render));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.code !== "unreachable") update(element, notice("bad", error.message));
    }
  });
  return Object.assign(element, { refresh });
}

/**
 * Listens while the tab can be seen. A browser allows six connections to one host, and hidden tabs would use them up.
 * @param {AbortSignal} until @param {(connected: boolean) => void} onConnection
 */
export async function listen(until, onConnection) {
  while (!until.aborted) {
    if (document.hidden)
      await new Promise((shown) => document.addEventListener("visibilitychange", shown, { once: true }));
    const hidden = new AbortController();
    const signal = AbortSignal.any([until, hidden.signal]);
    document.addEventListener("visibilitychange", () => hidden.abort(), { signal });
    try {
      const response = await send("GET", "/events", { signal });
      onConnection(true);
      announce();
      for await (const line of linesOf(response)) announce(JSON.parse(line));
    } catch {
      if (!signal.aborted) {
        onConnection(false);
        await sleep(RETRY_MS);
      }
    }
    hidden.abort();
  }
}

/** @param {Response} response */
async function* linesOf(response) {
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop() ?? "";
    yield* lines;
  }
}

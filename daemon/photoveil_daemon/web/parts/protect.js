/** One photo's trip to the daemon and back. */

import { get, send } from "../api.js";
import { follow } from "../live.js";
import { h } from "../shared/dom.js";
import { pictureOf } from "../shared/editor/pictures.js";

/**
 * @import {Query} from "../shared/daemon.js"
 * @import {Picture} from "../shared/editor/pictures.js"
 * @import {Job} from "../shared/types.js"
 * @typedef {{job: Job, photo: Blob, after: Picture}} Result
 */

/** @param {Blob} body @param {AbortSignal} signal */
export const picture = (body, signal) =>
  pictureOf(body, (size) => send("POST", "/preview", { body, query: { size }, signal }));

/**
 * @param {File} file @param {Query} options @param {AbortSignal} signal @param {(job: Job) => void} onProgress
 * @returns {Promise<Result>}
 */
export async function protect(file, options, signal, onProgress) {
  const [id, ended] = [crypto.randomUUID(), new AbortController()];
  const until = AbortSignal.any([signal, ended.signal]);
  follow(until, ["queue"], async () => {
    const job = (await get("/queue")).jobs.find((/** @type {Job} */ job) => job.id === id);
    if (job && !until.aborted) onProgress(job);
  });
  try {
    const query = { ...options, job: id, source: "page", name: file.name };
    const photo = await (await send("POST", "/protect", { body: file, query, signal })).blob();
    const [job, after] = await Promise.all([get(`/jobs/${id}`), picture(photo, signal)]);
    signal.throwIfAborted();
    return { job, photo, after };
  } finally {
    ended.abort();
  }
}

/** @param {Job} [job] */
export const progressOf = (job) => h("progress", { value: job?.progress || null, "aria-label": "Progress" });

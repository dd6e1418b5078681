/** One file's trip to the daemon and back. */

import { get, send } from "../api.js";
import { follow } from "../live.js";
import { h } from "../shared/dom.js";
import { pictureOf } from "../shared/editor/pictures.js";

/**
 * @import {Query} from "../shared/daemon.js"
 * @import {Job} from "../shared/types.js"
 * @typedef {{job: Job, result: Blob}} Result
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
    const result = await (await send("POST", "/protect", { body: file, query, signal })).blob();
    const job = await get(`/jobs/${id}`);
    signal.throwIfAborted();
    return { job, result };
  } finally {
    ended.abort();
  }
}

/** @param {File} file */
export const looksLikeVideo = ({ type, name }) =>
  type.startsWith("video/") || /\.(mp4|mov|m4v|3gp|webm|mkv|avi)$/i.test(name);

/** Each face as it was, or null where the daemon has no picture of it. @param {Job} job @param {AbortSignal} signal */
export const trackPictures = ({ id, faces }, signal) =>
  Promise.all(
    faces.map((_, index) =>
      send("GET", `/jobs/${id}/faces/${index}`, { signal }).then(
        (response) => response.blob(),
        () => null,
      ),
    ),
  );

/** @param {Job} [job] */
export const progressOf = (job) => h("progress", { value: job?.progress || null, "aria-label": "Progress" });

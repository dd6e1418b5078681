// Sends one photo or video to the daemon, and takes the result.

import { connect } from "../lib/daemon.js";
import { Refusal, refuseUnreadable } from "../shared/daemon.js";
import { resultOf } from "../shared/spool.js";
import { sleep } from "../shared/time.js";

const POLL_MS = 400;

/**
 * @param {Blob} photo
 * @param {import("../shared/daemon.js").Query} options
 * @param {AbortSignal} signal Closes the connection, which cancels the job.
 * @param {(progress: number, stage: string) => void} onProgress
 * @param {string} [prefix] The name under which a large result is stored on the disk. Without one, the browser keeps
 * the result.
 * @returns {Promise<{blob: Blob, job: Job}>}
 */
export async function runJob(photo, options, signal, onProgress, prefix) {
  await photo.slice(0, 1).arrayBuffer().catch(refuseUnreadable);
  const daemon = await connect();
  const id = crypto.randomUUID();
  const ended = new AbortController();

  // A job has no time limit, as long as the daemon still answers these polls.
  async function pollProgress() {
    for (;;) {
      await sleep(POLL_MS);
      if (ended.signal.aborted) return;
      try {
        const { state, progress, stage, error } = await daemon.json("GET", `/jobs/${id}`);
        if (state !== "done") onProgress(progress, stage);
        // A browser reads no answer while it still sends, so a full disk would look like a daemon that went away.
        else if (error) ended.abort(new Refusal(error.code, error.message));
      } catch (error) {
        // A not_found refusal only means that the photo is still being sent.
        if (!(error instanceof Refusal)) ended.abort(error);
      }
    }
  }

  pollProgress();
  try {
    const response = await daemon.request("POST", "/protect", {
      query: { ...options, job: id, source: "upload" },
      body: photo,
      signal: AbortSignal.any([signal, ended.signal]),
    });
    let lastReported = Date.now();
    const fetching = (/** @type {number} */ share) => {
      if (Date.now() - lastReported < POLL_MS) return;
      lastReported = Date.now();
      onProgress(share, "fetching");
    };
    const blob = await (prefix ? resultOf(response, prefix, fetching) : response.blob());
    return { blob, job: await daemon.json("GET", `/jobs/${id}`) };
  } finally {
    ended.abort();
  }
}

/** The original's picture of each face in a video, where the daemon still has it. @param {Job} job */
export async function picturesOf(job) {
  const daemon = await connect().catch(() => null);
  const fetchOne = async (/** @type {number} */ index) =>
    daemon && (await daemon.request("GET", `/jobs/${job.id}/faces/${index}`)).blob();
  const pictures = [];
  for (const index of job.faces.keys()) pictures.push(await fetchOne(index).catch(() => null));
  return pictures;
}

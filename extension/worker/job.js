// One photo's or video's trip to the daemon and back.

import { connect } from "../lib/daemon.js";
import { Refusal } from "../shared/daemon.js";
import { resultOf } from "../shared/spool.js";

const POLL_MS = 400;

/**
 * @param {Blob} photo
 * @param {import("../shared/daemon.js").Query} options
 * @param {AbortSignal} signal Closes the connection, which cancels the job.
 * @param {(progress: number, stage: string) => void} onProgress
 * @param {string} [shelf] Where a large result is kept. Without one, it is left to the browser.
 * @returns {Promise<{blob: Blob, job: Job}>}
 */
export async function runJob(photo, options, signal, onProgress, shelf) {
  await photo
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Refusal("unreadable", "The file could not be read. It may have been moved or changed.");
    });
  const daemon = await connect();
  const id = crypto.randomUUID();
  const ended = new AbortController();

  // A job may take as long as it likes, as long as the daemon still answers for it.
  async function follow() {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      if (ended.signal.aborted) return;
      try {
        const { state, progress, stage, error } = await daemon.json("GET", `/jobs/${id}`);
        if (state !== "done") onProgress(progress, stage);
        // A browser reads no answer while it still sends, so a full disk would look like a daemon that went away.
        else if (error) ended.abort(new Refusal(error.code, error.message));
      } catch (error) {
        if (!(error instanceof Refusal)) ended.abort(error); // not_found only says that the photo is still on its way
      }
    }
  }

  follow();
  try {
    const response = await daemon.request("POST", "/protect", {
      query: { ...options, job: id, source: "upload" },
      body: photo,
      signal: AbortSignal.any([signal, ended.signal]),
    });
    let told = Date.now();
    const fetching = (/** @type {number} */ share) => {
      if (Date.now() - told < POLL_MS) return;
      told = Date.now();
      onProgress(share, "fetching");
    };
    const blob = await (shelf ? resultOf(response, shelf, fetching) : response.blob());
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

// One photo's trip to the daemon and back.

import { connect } from "../lib/daemon.js";
import { Refusal } from "../shared/daemon.js";

const POLL_MS = 400;

/**
 * @param {Blob} photo
 * @param {import("../shared/daemon.js").Query} options
 * @param {AbortSignal} signal Closes the connection, which cancels the job.
 * @param {(progress: number) => void} onProgress
 * @returns {Promise<{blob: Blob, job: Job}>}
 */
export async function runJob(photo, options, signal, onProgress) {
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
        onProgress((await daemon.json("GET", `/jobs/${id}`)).progress ?? 0);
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
    return { blob: await response.blob(), job: await daemon.json("GET", `/jobs/${id}`) };
  } finally {
    ended.abort();
  }
}

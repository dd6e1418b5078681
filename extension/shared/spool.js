/**
 * Takes a result from the daemon. A browser keeps a fetched blob of up to 2 GB in memory, so a large video streams into
 * the origin's private file system. Only results go there, never an original.
 */

import { Refusal } from "./daemon.js";

const MOST_IN_MEMORY = 32_000_000;
const KEPT_MS = 24 * 60 * 60_000;

async function spool() {
  return (await navigator.storage.getDirectory()).getDirectoryHandle("results", { create: true });
}

/**
 * @param {Response} response
 * @param {string} shelf Its file lasts until this shelf is cleared, and at most a day.
 * @param {(share: number) => void} [onProgress]
 * @returns {Promise<Blob>}
 */
export async function resultOf(response, shelf, onProgress) {
  const [size, type] = [Number(response.headers.get("Content-Length")), response.headers.get("Content-Type") ?? ""];
  if (!type.startsWith("video/") || size <= MOST_IN_MEMORY || !response.body) return response.blob();
  await clearShelf();
  const [folder, name] = [await spool(), `${shelf}.${crypto.randomUUID()}`];
  const handle = await folder.getFileHandle(name, { create: true });
  let done = 0;
  const counting = new TransformStream({
    transform(piece, next) {
      done += piece.length;
      onProgress?.(done / size);
      next.enqueue(piece);
    },
  });
  try {
    await response.body.pipeThrough(counting).pipeTo(await handle.createWritable());
  } catch (error) {
    await folder.removeEntry(name).catch(() => {}); // it is empty, and goes with its shelf
    if (!(error instanceof DOMException && error.name === "QuotaExceededError")) throw error;
    throw new Refusal("no_room", "The browser has no room for the protected video. Free some space on the disk.");
  }
  return new Blob([await handle.getFile()], { type });
}

/** Deletes the results on the shelves whose names begin so, and all that are a day old. @param {string} [shelf] */
export async function clearShelf(shelf) {
  const folder = await spool();
  for await (const [name, handle] of folder.entries()) {
    // A file that is being written, or was just deleted by another call, refuses.
    const file = await /** @type {FileSystemFileHandle} */ (handle).getFile().catch(() => null);
    const old = file && file.lastModified < Date.now() - KEPT_MS;
    if (old || (shelf !== undefined && name.startsWith(shelf))) await folder.removeEntry(name).catch(() => {});
  }
}

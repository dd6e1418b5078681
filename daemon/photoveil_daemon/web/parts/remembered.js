/** The last file's choices outlive a reload of the tab. The file itself is stored nowhere, so it is chosen again. */

import { sha256 } from "../shared/daemon.js";
import { NO_WISH, sameWish } from "../shared/editor/wish.js";

/** @import {Wish} from "../shared/editor/wish.js" */

const KEY = "photoveil.choices";
const HEAD_BYTES = 1 << 20;

/** Tells one file from another without reading all of a video. @param {Blob} file */
export const signatureOf = async (file) =>
  `${file.size} ${await sha256(await file.slice(0, HEAD_BYTES).arrayBuffer())}`;

/** @returns {{name: string, signature: string, wish: Wish} | null} */
export const remembered = () => JSON.parse(sessionStorage.getItem(KEY) ?? "null");

export const forget = () => sessionStorage.removeItem(KEY);

/** @param {string} name @param {string} signature @param {Wish} wish */
export function remember(name, signature, wish) {
  if (sameWish(wish, NO_WISH)) forget();
  else sessionStorage.setItem(KEY, JSON.stringify({ name, signature, wish }));
}

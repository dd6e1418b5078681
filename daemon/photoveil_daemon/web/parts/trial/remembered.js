/** Each file's choices last as long as the tab, through reloads. The file itself is stored nowhere. */

import { sha256 } from "../../shared/daemon.js";
import { NO_EDITS, sameEdits } from "../../shared/editor/edits.js";

/** @import {Edits} from "../../shared/editor/edits.js" */

const KEY = "photoveil.edits.1";
const HEAD_BYTES = 1 << 20;

/** Identifies a file by its size and its start, so that a video need not be read whole. @param {Blob} file */
export const signatureOf = async (file) =>
  `${file.size} ${await sha256(await file.slice(0, HEAD_BYTES).arrayBuffer())}`;

/** The file that was edited last comes last. @returns {{name: string, signature: string, edits: Edits}[]} */
export const remembered = () => JSON.parse(sessionStorage.getItem(KEY) ?? "[]");

export const forget = () => sessionStorage.removeItem(KEY);

/** @param {string} name @param {string} signature @param {Edits} edits */
export function remember(name, signature, edits) {
  const files = remembered().filter((file) => file.signature !== signature);
  if (!sameEdits(edits, NO_EDITS)) files.push({ name, signature, edits });
  sessionStorage.setItem(KEY, JSON.stringify(files));
}

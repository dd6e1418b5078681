/** Brings originals back from the vault. */

import { post } from "../api.js";
import { dialog, toast } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { count, lastPart } from "../words.js";

/** @param {string} path of a photo or a folder */
export function askToRestore(path) {
  async function submit() {
    /** @type {{files: {path: string, outcome: string, message: string}[]}} */
    const { files } = await post("/restore", { path });
    const back = files.filter((file) => file.outcome === "restored" || file.outcome === "beside");
    const notes = files.filter((file) => file.outcome === "failed" || file.outcome === "beside");
    const words = notes.slice(0, 3).map((file) => `${lastPart(file.path)}: ${file.message}`);
    if (notes.length > words.length) words.push(`And ${notes.length - words.length} more.`);
    toast(notes.length ? "warn" : "good", [`${count(back.length, "original")} restored.`, ...words].join(" "));
  }
  return dialog({
    title: `Restore ${lastPart(path)}?`,
    body: h(
      "p.muted",
      "What comes back is the unprotected original, and Photoveil then leaves it alone. Edits that you made since are kept.",
    ),
    confirm: "Restore",
    submit,
  });
}

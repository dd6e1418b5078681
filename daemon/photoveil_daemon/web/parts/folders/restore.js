/** Brings originals back from the vault. */

import { post } from "../../api.js";
import { dialog } from "../../shared/dialog.js";
import { h } from "../../shared/dom.js";
import { count } from "../../shared/words.js";
import { row, toggle } from "../../ui/controls.js";
import { toast } from "../../ui/dialogs.js";
import { lastPart } from "../../words.js";

const NOTES_SHOWN = 3;

/**
 * @param {string} path of a photo or a folder
 * @param {import("../../shared/types.js").Job} [job] the one photo's record
 */
export function askToRestore(path, job) {
  // A single photo is restored even if it was deleted or moved.
  let deleted = Boolean(job);
  async function submit() {
    /** @type {{files: {path: string, outcome: string, message: string, tagged: boolean}[], left: string[]}} */
    const { files, left } = await post("/restore", { path, job: job?.id, deleted });
    const back = files.filter((file) => file.outcome === "restored" || file.outcome === "beside");
    const notes = files.filter((file) => file.tagged || !["restored", "unchanged"].includes(file.outcome));
    const words = notes.slice(0, NOTES_SHOWN).map((file) => `${lastPart(file.path)}: ${file.message}`);
    if (notes.length > words.length) words.push(`And ${notes.length - words.length} more.`);
    if (left.length) words.push(`${count(left.length, "deleted file")} stayed in the vault.`);
    toast(words.length ? "warn" : "good", [`${count(back.length, "original")} restored.`, ...words].join(" "));
  }
  const title = "Also bring back photos that were deleted or moved away";
  return dialog({
    title: `Restore ${lastPart(path)}?`,
    body: [
      h(
        "p.muted",
        "What comes back is the unprotected original, and Photoveil then leaves it alone. A photo that you have edited since keeps its edits, and gets the original beside it. Keywords and ratings that you added are saved in an .xmp file next to it.",
      ),
      !job &&
        row(
          title,
          "",
          toggle(title, deleted, (on) => (deleted = on)),
        ),
    ],
    confirm: "Restore",
    submit,
  });
}

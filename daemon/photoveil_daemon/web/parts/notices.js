/** What needs the user, on every screen: photos that wait, a folder that is not watched, a failed graphics card. */

import { notice } from "../shared/controls.js";
import { h } from "../shared/dom.js";

/** @import {Notice} from "../types.js" */

/**
 * The Folders screen has its own words for waiting photos and unwatched folders.
 * @param {Notice[]} notices
 * @param {boolean} onFolders
 */
export const statusNotices = (notices, onFolders) =>
  notices.map(({ kind, message, mend }) => {
    const link = h("a", { href: "#/folders" }, "Show me");
    if (kind === "needs_a_look") return !onFolders && notice("warn", message, link);
    if (kind === "not_watched" && onFolders) return Boolean(mend) && notice("plain", mend);
    return notice(kind === "not_watched" ? "bad" : "warn", `${message} ${mend}`);
  });

/** How the daemon's codes and numbers are put to the user. */

/**
 * @import {Face, Job} from "./types.js"
 * @import {Tone} from "./ui/controls.js"
 * @typedef {Record<string, string>} Names
 */

/** @type {Names} */
export const ACTIONS = { cloak: "Cloak", anonymize: "Anonymise", cover: "Cover", keep: "Keep" };
/** @type {Names} */
export const ACTIONS_DONE = { cloak: "Cloaked", anonymize: "Replaced", cover: "Covered", keep: "Kept" };
/** @type {Names} */
export const STRENGTHS = { light: "Light", balanced: "Balanced", strong: "Strong" };
/** @type {Names} */
export const SOURCES = { upload: "Upload", folder: "Folder", page: "This page", cli: "Command line", api: "API" };

export const LIMITS =
  "A cloak misleads face recognisers, not people, and a recogniser that we did not test, or a future one, may still " +
  "match it. It does nothing for photos that are already online, so where being recognised is dangerous, cover the face.";

export const REPLACEMENT_LIMITS =
  "Anonymising replaces the face with a different one. Hair, body, clothes and place stay, so someone who knows the " +
  "person may still tell. A cover is the safe choice.";

/** "Protected" is kept for a photo in which something was measured as hidden. @param {Job} job @returns {[Tone, string]} */
export function outcomeOf(job) {
  if (job.status === "failed") return job.error?.code === "cancelled" ? ["plain", "Cancelled"] : ["bad", "Failed"];
  if (job.status === "partial") return ["warn", "Not fully protected"];
  const hidden = job.retrieval?.verdict === "hidden" || job.faces.some((face) => face.verdict === "hidden");
  return hidden ? ["good", "Protected"] : ["plain", "Cleaned"];
}

/** The summary, without the opening words that `outcomeOf` says. @param {Job} job */
export const detailOf = (job) => job.summary.replace(`${outcomeOf(job)[1]}. `, "");

/** @param {Face} face @returns {[Tone, string]} */
export function verdictOf(face) {
  /** @type {Record<string, [Tone, string]>} */
  const verdicts = {
    hidden: ["good", ACTIONS_DONE[face.action]],
    still_matches: ["warn", "Still recognisable"],
    too_small: ["warn", `Too small to ${face.action === "anonymize" ? "replace" : "cloak"}`],
    negligible: ["plain", "Too small to recognise"],
    kept: ["plain", "Kept as it is"],
  };
  return verdicts[face.verdict];
}

/** @param {Job} job */
export const nameOf = (job) => job.name ?? "Unnamed photo";

/** @param {number} share */
export const percent = (share) => `${Math.round(Math.max(0, share) * 100)}%`;

/** @param {number} number @param {string} thing */
export const count = (number, thing) => `${number.toLocaleString("en")} ${thing}${number === 1 ? "" : "s"}`;

/** @param {number} bytes */
export const size = (bytes) =>
  bytes >= 1e9 ? `${(bytes / 1e9).toFixed(1)} GB` : `${(bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0)} MB`;

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {number} seconds since 1970 */
export const moment = (seconds) => MOMENT.format(seconds * 1000);

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** @param {number} seconds since 1970 */
export const day = (seconds) => DAY.format(seconds * 1000);

/** @param {string} path */
export const lastPart = (path) => path.split(/[\\/]/).findLast(Boolean) ?? path;

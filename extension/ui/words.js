// Verdicts, put together from the daemon's own summaries, so that the extension never claims more than was measured.

import { optionsOf } from "../lib/sites.js";

/** @type {Record<FaceAction, string>} */
export const ACTIONS = { cloak: "Cloak", anonymize: "Anonymise", cover: "Cover", keep: "Keep" };
/** @type {Record<FaceAction, string>} */
const TREATMENTS = {
  cloak: "subtly alters faces against face search",
  anonymize: "replaces each face with a different one",
  cover: "covers faces",
  keep: "",
};

export const REPLACEMENT_LIMITS =
  "Hair, body, clothes and place stay, so someone who knows the person may still tell. A cover is the safe choice.";

/** @type {Record<Notice, {title: string, text: string}>} */
export const NOTICES = {
  video: { title: "Video is not protected", text: "Video goes as it is, with its faces and its metadata." },
  folder: {
    title: "This site wants to edit a folder",
    text: "It could then read every original inside. To allow that, turn Photoveil off for this site from its toolbar icon.",
  },
  unreadable: { title: "Nothing was sent", text: "Part of what you dropped or pasted could not be read." },
  late: { title: "Reload this tab", text: "This tab was open before Photoveil started. Reload it for full cover." },
};

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** A summary's first sentence is its verdict: "Protected", "Cleaned" or "Not fully protected".
 * @param {DaemonJob} [job] */
export function verdictOf(job) {
  if (!job) return { title: "Sent as it is", text: "Not protected: the site has the original, with its metadata." };
  if (job.status === "failed")
    return { title: job.error?.code === "cancelled" ? "Cancelled" : "Failed", text: job.summary };
  const [title, ...rest] = job.summary.split(". ");
  return { title, text: rest.join(". ") };
}

/** @param {PhotoView[]} photos */
export function batchVerdictOf(photos) {
  if (photos.length === 1) return verdictOf(photos[0].job);
  const groups = Map.groupBy(photos, ({ job }) => (job ? verdictOf(job).title.toLowerCase() : "sent unprotected"));
  const jobs = photos.flatMap(({ job }) => job ?? []);
  const faces = jobs.reduce((sum, job) => sum + job.faces.length, 0);
  const parts = [...groups].map(([verdict, group]) => `${counted(group.length, "photo")} ${verdict}`);
  const found = jobs.some((job) => job.faces_searched)
    ? `${counted(faces, "face")} found.`
    : "Faces were left as they are.";
  return { title: parts.join(", "), text: jobs.length ? found : "The site has the originals, with their metadata." };
}

/** What is done to a photo under these rules.
 * @param {DaemonRules} rules
 * @param {SiteRule} [rule] */
export function treatment({ defaults }, rule) {
  const { faces, retrieval } = { ...defaults, ...optionsOf(rule) };
  const all = [
    TREATMENTS[faces],
    retrieval === "hide" ? "hinders image search" : "",
    "removes metadata such as location",
  ];
  const limits = faces === "anonymize" ? ` ${REPLACEMENT_LIMITS}` : "";
  return `Photoveil ${new Intl.ListFormat("en-GB").format(all.filter(Boolean))}.${limits}`;
}

/** What one click can do for a result that needs a look. */

import { actionNamed, actions, askedOf, count, FALLBACKS, isExposed, STRENGTHS } from "../words.js";
import { withDrawn, withFaces } from "./wish.js";

/**
 * @import {Box, Face, Job} from "../types.js"
 * @import {Wish} from "./wish.js"
 * @typedef {{label: string, apply: (wish: Wish, job: Job) => Wish, safe?: boolean}} Remedy
 */

/** The next strength, if it may help this face. @param {Job} job @param {Face} face */
export function strongerFor(job, face) {
  const strengths = Object.keys(STRENGTHS);
  const helps = askedOf(face) === "cloak" && face.verdict === "still_matches";
  return helps ? strengths[strengths.indexOf(String(job.options.strength)) + 1] : undefined;
}

/** @type {Remedy} */
export const STRONGER = {
  label: "Stronger cloak",
  apply: (wish, job) => ({
    ...wish,
    strength: job.faces.map((face) => strongerFor(job, face)).find(Boolean) ?? wish.strength,
  }),
};

/** @type {Remedy} */
const STRONG_HIDING = { label: "Hide it with the strong setting", apply: (wish) => ({ ...wish, strength: "strong" }) };

/** With a cause, the photo leaves no room for a stronger change either. @param {Job} job */
const hidesTooWeakly = ({ retrieval, options }) =>
  retrieval?.verdict === "still_matches" && !retrieval.cause && options.strength !== "strong";

/** @param {Box} box @returns {Box} */
function widened([x, y, width, height]) {
  const margin = Math.ceil(Math.min(width, height) / 4);
  return [x - margin, y - margin, width + 2 * margin, height + 2 * margin];
}

/** Its faces were not touched, and are not listed. @param {Job} job */
const isBare = (job) => job.reasons.includes("faces_bare") && !job.faces_searched;

/** The exposed faces for which this action is a stronger one. @param {Job} job @param {string} action */
const helpedBy = (job, action) =>
  job.faces.filter((face) => isExposed(face) && actionNamed(askedOf(face)).rank < actionNamed(action).rank);

/** @param {Wish} wish @param {Job} job @param {string} action @returns {Wish} */
function withHelp(wish, job, action) {
  const helped = withFaces(wish, helpedBy(job, action), action);
  if (!job.reasons.includes("faces_bare")) return helped;
  // `faces` also sets aside what enrolled people have, so that is chosen for them again.
  const enrolled = job.faces.filter((face) => face.person && !isExposed(face));
  return { ...enrolled.reduce((next, face) => withFaces(next, [face], askedOf(face)), helped), faces: action };
}

/** @param {Job} job */
const failedCovers = (job) => job.faces.filter((face) => isExposed(face) && askedOf(face) === "cover");

/** Covers that failed are first made solid, and then get a rectangle, which cannot follow a face. @param {Job} job */
function needingMore(job) {
  const fixed = job.video ? [] : failedCovers(job).filter((face) => !face.frame);
  const readable = (job.details ?? []).filter(({ verdict }) => verdict === "still_readable");
  const solid = job.options.cover === "solid";
  return { restyled: solid ? [] : failedCovers(job), boxed: solid ? [...fixed, ...readable] : readable };
}

/** @param {Job[]} jobs @param {number} faces @param {number} [details] */
function whatOf(jobs, faces, details = 0) {
  const the = (/** @type {number} */ number, /** @type {string} */ thing) =>
    number === 1 ? `the ${thing}` : number && count(number, thing);
  const parts = [jobs.some(isBare) ? "the faces" : the(faces, "face"), the(details, "detail")].filter(Boolean);
  return parts.length > 1 ? "them" : parts[0];
}

/** Covers whatever failed. @param {Job[]} jobs @returns {Remedy[]} */
function makeSafe(jobs) {
  const all = jobs.flatMap((job) => [helpedBy(job, "cover"), ...Object.values(needingMore(job))].flat());
  const details = all.filter((one) => "kind" in one).length;
  const what = whatOf(jobs, all.length - details, details);
  /** @type {Remedy["apply"]} */
  function apply(wish, job) {
    const { restyled, boxed } = needingMore(job);
    const covered = withHelp(restyled.length ? { ...wish, cover: "solid" } : wish, job, "cover");
    return boxed.reduce((next, { box }) => withDrawn(next, { on: "box", box: widened(box) }), covered);
  }
  return what ? [{ label: `Make it safe: cover ${what}`, apply, safe: true }] : [];
}

/** The safe one comes first, and then those that show less. @param {Job[]} jobs @returns {Remedy[]} */
export function remediesFor(jobs) {
  const gentler = actions.flatMap(({ name, label }) => {
    const what =
      name in FALLBACKS && name !== "cover" && whatOf(jobs, jobs.flatMap((job) => helpedBy(job, name)).length);
    /** @type {Remedy} */
    const remedy = { label: `${label} ${what}`, apply: (wish, job) => withHelp(wish, job, name) };
    return what ? remedy : [];
  });
  const stronger = jobs.some((job) => job.faces.some((face) => strongerFor(job, face)));
  const hiding = jobs.some(hidesTooWeakly) ? [STRONG_HIDING] : [];
  return [...makeSafe(jobs), ...(stronger ? [STRONGER] : []), ...gentler, ...hiding];
}

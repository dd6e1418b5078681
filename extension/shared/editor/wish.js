/**
 * What the user asks for one photo, over the settings.
 *
 * Which face a box means is left to the engine, where the later of two choices for one face wins. So a choice here
 * replaces only one with the very same box, and a box drawn around or beside a face outlives a choice for that face.
 */

import { actionNamed, actions, askedOf, count, FALLBACKS, STRENGTHS } from "../words.js";

/**
 * @import {Box, Face, Job} from "../types.js"
 * @typedef {{box: Box, action: string, drawn?: boolean}} Choice
 * @typedef {{strength?: string, faces?: string, choices: Choice[]}} Wish
 * @typedef {{label: string, apply: (wish: Wish, job: Job) => Wish}} Remedy
 */

/** @type {Wish} */
export const NO_WISH = { choices: [] };

/** As fields of `POST /protect`. @param {Wish} wish */
export const queryOf = ({ strength, faces, choices }) => ({
  ...(strength && { strength }),
  ...(faces && { faces }),
  face: choices.map(({ box, action }) => [...box, action].join()),
});

/** @param {Wish} wish @param {Box} box */
export const choiceAt = (wish, box) => wish.choices.find((choice) => choice.box.join() === box.join());

/** @param {Wish} wish @param {Box} box @returns {Wish} */
export const without = (wish, box) => ({
  ...wish,
  choices: wish.choices.filter((choice) => choice !== choiceAt(wish, box)),
});

/** @param {Wish} wish @param {Choice} choice @returns {Wish} */
export const withChoice = (wish, choice) => ({
  ...wish,
  choices: [...without(wish, choice.box).choices, { ...choiceAt(wish, choice.box), ...choice }],
});

/** A cover is the one action that needs no recogniser to be right about a face that the detector missed. @param {Wish} wish @param {Box} box */
export const withDrawn = (wish, box) => withChoice(wish, { box, action: "cover", drawn: true });

/** @param {Wish} wish @param {Face[]} faces @param {string} action @returns {Wish} */
function withAction(wish, faces, action) {
  const chosen = faces.reduce((next, { box, frame }) => (frame ? next : withChoice(next, { box, action })), wish);
  // Only `faces` reaches an animation's later frames. With `keep` no face would be looked for, and so none listed.
  return faces.some((face) => face.frame) ? { ...chosen, faces: action === "keep" ? undefined : action } : chosen;
}

/** Those that the user did not draw. @param {Wish} wish @param {Job} job */
export const foundFaces = (wish, job) => job.faces.filter((face) => !choiceAt(wish, face.box)?.drawn);

/** @param {Wish} wish @param {Job} job @param {string} action */
export const withAll = (wish, job, action) => withAction(wish, foundFaces(wish, job), action);

/** What a finished job was asked for, where the wish itself is not at hand. @param {Job} job @returns {Wish} */
export const wishOf = ({ options, faces }) => ({
  strength: String(options.strength),
  choices: faces.flatMap((face) =>
    face.frame || askedOf(face) === options.faces ? [] : { box: face.box, action: askedOf(face) },
  ),
});

/** It was to be hidden, and is not. @param {Face} face */
export const isExposed = (face) => face.verdict === "still_matches" || face.verdict === "too_small";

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

/** What one click can do for these photos' exposed faces. @param {Job[]} jobs @returns {Remedy[]} */
export function remediesFor(jobs) {
  const helped = (/** @type {Job} */ job, /** @type {number} */ rank) =>
    job.faces.filter((face) => isExposed(face) && actionNamed(askedOf(face)).rank < rank);
  const others = actions.flatMap(({ name, label, rank }) => {
    const faces = name in FALLBACKS ? jobs.flatMap((job) => helped(job, rank)).length : 0;
    /** @type {Remedy} */
    const remedy = {
      label: `${label} ${faces === 1 ? "the face" : count(faces, "face")}`,
      apply: (wish, job) => withAction(wish, helped(job, rank), name),
    };
    return faces ? remedy : [];
  });
  return jobs.some((job) => job.faces.some((face) => strongerFor(job, face))) ? [STRONGER, ...others] : others;
}

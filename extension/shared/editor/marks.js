/** All that is marked in a photo or video: the last result's faces and details, as the newest wish has them. */

import { askedOf, DETAIL_KINDS, DETAIL_VERDICTS, faceName, isDoubt, isExposed, isTrack, verdictOf } from "../words.js";
import { choiceAt, IGNORE, inReach, keyOf, placeOf } from "./wish.js";

/**
 * @import {Detail, Face, Job} from "../types.js"
 * @import {Tone} from "../words.js"
 * @import {Choice, Place, Wish} from "./wish.js"
 *
 * @typedef {object} Marked
 * @property {string} name
 * @property {string} short its name where there is little room
 * @property {string} action
 * @property {[Tone, string]} verdict
 * @property {Choice} [choice]
 * @property {Face} [face] none for a detail, or for a drawn face that has no result yet
 * @property {boolean} [failing] it did not get what was asked
 * @property {boolean} [doubt] it may be a face, and waits for the user's word
 * @property {boolean} [later] in an animation's later frame, where no choice reaches
 *
 * @typedef {Place & Marked} Mark
 */

/** @type {[Tone, string]} */
const PENDING = ["plain", "Not in the file yet"];

/** @param {Wish} wish @param {Place} place */
const isDismissed = (wish, place) =>
  choiceAt(wish, place)?.action === IGNORE || wish.choices.some(({ from }) => from && keyOf(from) === keyOf(place));

/** @param {Job} job @param {Wish} wish @param {Wish} made @returns {Mark[]} */
function faceMarks(job, wish, made) {
  return job.faces.flatMap((face, index) => {
    /** @type {Place} */
    const found = { on: "face", box: face.box };
    const later = !inReach(face);
    const [choice, before] = [wish, made].map((one) =>
      later ? undefined : (choiceAt(one, found) ?? choiceAt(one, placeOf(face))),
    );
    if ((!later && isDismissed(wish, found)) || (face.added && before && !choice)) return [];
    const pending = choice?.action !== before?.action || (!choice && !isDoubt(face) && wish.faces !== made.faces);
    return {
      on: "face",
      box: (choice ?? found).box,
      name: faceName(face, index),
      short: String(index + 1),
      action: choice?.action ?? (pending ? (wish.faces ?? String(job.options.faces)) : askedOf(face)),
      verdict: pending ? PENDING : verdictOf(face),
      failing: isExposed(face) || face.under_cover,
      doubt: isDoubt(face),
      choice,
      face,
      later,
    };
  });
}

/** @param {Detail[]} details @param {Wish} wish @param {Wish} made @returns {Mark[]} */
function detailMarks(details, wish, made) {
  return details.flatMap(({ kind, box, verdict, frame }, index) => {
    /** @type {Place} A box that the user did not draw is from the settings, and is dismissed as a find is. */
    const place = { on: kind === "box" && choiceAt(made, { on: "box", box }) ? "box" : "detail", box };
    const choice = choiceAt(wish, place);
    if (isDismissed(wish, place) || (place.on === "box" && (!choice || frame))) return [];
    const pending = choice?.action !== choiceAt(made, place)?.action;
    const name = `${DETAIL_KINDS[kind]} ${details.slice(0, index + 1).filter((one) => one.kind === kind).length}`;
    return {
      ...place,
      name: frame ? `${name}, frame ${frame + 1}` : name,
      short: name,
      action: choice?.action ?? (verdict === "visible" || verdict === "kept" ? "keep" : "cover"),
      verdict: pending ? PENDING : DETAIL_VERDICTS[verdict],
      failing: verdict === "still_readable",
      later: frame > 0,
      choice,
    };
  });
}

/** @param {Job} job @param {Wish} wish @param {Wish} [made] what the job was made with, if the wish is newer */
export function marksOf(job, wish, made = wish) {
  const reported = [...faceMarks(job, wish, made), ...detailMarks(job.details ?? [], wish, made)];
  const unreported = wish.choices.filter((choice) => choice.drawn && !reported.some((mark) => mark.choice === choice));
  return reported.concat(
    unreported.map((choice) => {
      const [name, failing] = [choice.on === "face" ? "New face" : "New box", Boolean(choiceAt(made, choice))];
      /** @type {[Tone, string]} */
      const verdict = failing ? ["warn", "Not done"] : PENDING;
      return { on: choice.on, box: choice.box, action: choice.action, name, short: "New", verdict, failing, choice };
    }),
  );
}

/** The faces that the user did not draw, but for those that may be none. @param {Mark[]} marks */
export const foundFaces = (marks) =>
  marks.filter(({ on, choice, doubt }) => on === "face" && (choice ? !choice.drawn || choice.from : !doubt));

/** There is nothing to move where nothing is done, nor along a track. @param {Mark} mark */
export const isMovable = ({ choice, action, later, face }) =>
  !later && !(face && isTrack(face)) && Boolean(choice?.drawn || action !== "keep");

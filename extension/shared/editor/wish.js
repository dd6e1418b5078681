/**
 * What the user asks for one photo or video, over the settings.
 *
 * Which face a box means is left to the engine. So a choice here replaces only one with the very same box, and a box
 * drawn around or beside a face outlives a choice for that face.
 */

import { askedOf, isTrack } from "../words.js";

/**
 * @import {Box, Face, Job} from "../types.js"
 *
 * @typedef {{on: "face" | "detail" | "box", box: Box}} Place `on` is the query's field
 * @typedef {Place & {action: string, drawn?: boolean, from?: Place}} Choice `from` is the find whose box was moved here
 * @typedef {Partial<Record<"strength" | "faces" | "cover" | "details" | "retrieval" | "sound", string>>} Named
 * @typedef {Named & {choices: Choice[]}} Wish
 */

/** @type {Wish} */
export const NO_WISH = { choices: [] };

/** The action that dismisses a find. */
export const IGNORE = "ignore";

/** As fields of `POST /protect`. @param {Wish} wish */
export function queryOf({ choices, ...named }) {
  const all = [...choices.flatMap(({ from }) => (from ? { ...from, action: IGNORE } : [])), ...choices];
  const fields = [...Map.groupBy(all, ({ on }) => on)].map(([on, group]) => [
    on,
    group.map(({ box, action }) => (on === "box" ? box : [...box, action]).join()),
  ]);
  return { ...named, .../** @type {Record<string, string[]>} */ (Object.fromEntries(fields)) };
}

/** @param {Wish} one @param {Wish} other */
export const sameWish = (one, other) => JSON.stringify(queryOf(one)) === JSON.stringify(queryOf(other));

/** @param {Place} place */
export const keyOf = ({ on, box }) => `${on} ${box}`;

/** @param {Wish} wish @param {Place} place */
export const choiceAt = (wish, place) => wish.choices.find((choice) => keyOf(choice) === keyOf(place));

/** @param {Wish} wish @param {Place} place @returns {Wish} */
export const without = (wish, place) => ({
  ...wish,
  choices: wish.choices.filter((choice) => keyOf(choice) !== keyOf(place)),
});

/** @param {Wish} wish @param {Choice} choice @returns {Wish} */
const withChoice = (wish, choice) => ({ ...wish, choices: [...without(wish, choice).choices, choice] });

/** @param {Wish} wish @param {Place[]} places @param {string} action @returns {Wish} */
export const withAction = (wish, places, action) =>
  places.reduce((next, { on, box }) => {
    const choice = choiceAt(next, { on, box });
    return choice?.action === action ? next : withChoice(next, { ...choice, on, box, action });
  }, wish);

/** A cover is the one action that needs no recogniser to be right about what the detector missed. @param {Wish} wish @param {Place} place */
export const withDrawn = (wish, { on, box }) => withChoice(wish, { on, box, action: "cover", drawn: true });

/** Where a mark is once it has been moved: a detail is then a plain rectangle. @param {Place} place @param {Box} box @returns {Place} */
export const movedPlace = ({ on }, box) => ({ on: on === "face" ? on : "box", box });

/** A find that is moved gives way to a drawn box. @param {Wish} wish @param {Place & {action: string}} mark @param {Box} box */
export function withMoved(wish, mark, box) {
  const [choice, rest] = [choiceAt(wish, mark), without(wish, mark)];
  const from = choice?.drawn ? choice.from : { on: mark.on, box: mark.box };
  if (from && `${from.box}` === `${box}`) return withAction(rest, [from], mark.action);
  return withChoice(rest, { ...movedPlace(mark, box), action: mark.action, drawn: true, from });
}

/** A drawn box goes, a moved one goes back to its find, and a find is dismissed. @param {Wish} wish @param {Place} place */
export function withRemoved(wish, place) {
  const choice = choiceAt(wish, place);
  if (!choice?.drawn) return withAction(wish, [place], IGNORE);
  return withAction(without(wish, place), choice.from ? [choice.from] : [], choice.action);
}

/** A choice reaches a face in a photo, in an animation's first frame, or all along a video. @param {Face} face */
export const inReach = (face) => !face.frame || isTrack(face);

/** @param {Face} face @returns {Place} */
export const placeOf = (face) => ({ on: "face", box: face.chosen ?? face.box });

/** @param {Wish} wish @param {(Place & {later?: boolean})[]} faces @param {string} action @returns {Wish} */
export function withMarks(wish, faces, action) {
  const reached = faces.filter(({ later }) => !later);
  const chosen = withAction(wish, reached, action);
  // Only `faces` reaches an animation's later frames. With `keep` no face would be looked for, and so none listed.
  return reached.length === faces.length ? chosen : { ...chosen, faces: action === "keep" ? undefined : action };
}

/** @param {Wish} wish @param {Face[]} faces @param {string} action */
export function withFaces(wish, faces, action) {
  const places = faces.map((face) => ({ ...placeOf(face), later: !inReach(face) }));
  return withMarks(wish, places, action);
}

/** What a finished job was asked for, where the wish itself is not at hand. @param {Job} job @returns {Wish} */
export function wishOf({ options, faces, details = [], video }) {
  const names = ["strength", "cover", "details", "retrieval", ...(video ? ["faces", "sound"] : [])];
  const own = faces.filter(
    (face) => inReach(face) && (face.chosen || (!face.doubtful && askedOf(face) !== options.faces)),
  );
  /** @type {Choice[]} */
  const choices = own.map((face) => ({ ...placeOf(face), action: askedOf(face), drawn: face.added }));
  for (const { kind, box, frame } of details) {
    if (kind === "box" && !frame) choices.push({ on: "box", box, action: "cover", drawn: true });
  }
  return { ...Object.fromEntries(names.map((name) => [name, options[name]])), choices };
}

/** How the daemon's codes and numbers are put to the user. Each idea has one name, on the page and in the extension. */

/**
 * @import {Action, Face, Job} from "./types.js"
 * @typedef {"good" | "warn" | "bad" | "plain"} Tone
 * @typedef {Record<string, string>} Names
 */

/** The engine's table, from the weakest action to the strongest. @type {Action[]} */
export let actions = [];

/** @param {Action[]} table as `GET /actions` gives it */
export function learnActions(table) {
  actions = table;
}

/** A record may name an action that this daemon does not have. @param {unknown} name @returns {Action} */
export const actionNamed = (name) =>
  actions.find((action) => action.name === name) ?? {
    name: `${name}`,
    rank: 0,
    label: `${name}`,
    done: `${name}`,
    hint: "",
  };

/** @param {(action: Action) => string} [wordsFor] @returns {Names} */
export const actionLabels = (wordsFor = (action) => action.label) =>
  Object.fromEntries(actions.map((action) => [action.name, wordsFor(action)]));

/** @type {Names} From the faintest to the strongest. */
export const STRENGTHS = { light: "Light", balanced: "Balanced", strong: "Strong" };

/** @type {Names} Those that are actions are also offered for a face whose cloak failed. */
export const FALLBACKS = { auto: "Soften small faces", soften: "Soften it", cover: "Cover it", none: "Leave it" };

/** @type {Names} */
export const SITE_RULES = { protect: "Protect", metadata: "Metadata only", ask: "Ask", off: "Off" };

/** The site rules that protect with an action other than the usual one. @returns {Names} */
export const faceRules = () =>
  Object.fromEntries(
    actions.filter(({ rank }) => rank > actionNamed("cloak").rank).map(({ name, label }) => [name, label]),
  );

export const REPLACEMENT_LIMITS =
  "A replaced face is a different one. Hair, body, clothes and place stay, so someone who knows the person may still " +
  "tell. A cover is the safe choice.";

/** @type {Record<Job["outcome"], [Tone, string]>} */
export const OUTCOMES = {
  protected: ["good", "Protected"],
  cleaned: ["plain", "Cleaned"],
  as_asked: ["plain", "Done as asked"],
  needs_a_look: ["warn", "Not fully protected"],
  failed: ["bad", "Failed"],
};

/** @param {Job} job @returns {[Tone, string]} */
export const outcomeOf = (job) => (job.error?.code === "cancelled" ? ["plain", "Cancelled"] : OUTCOMES[job.outcome]);

/** @param {Face} face */
export const askedOf = (face) => face.asked ?? face.action;

/** @param {Face} face @returns {[Tone, string]} */
export function verdictOf(face) {
  const done = capital(actionNamed(face.action).done);
  /** @type {Record<string, [Tone, string]>} */
  const verdicts = {
    hidden: ["good", face.action === askedOf(face) ? done : `${done} instead`],
    still_matches: ["warn", "Still recognisable"],
    too_small: ["warn", `Too small to ${actionNamed(askedOf(face)).label.toLowerCase()}`],
    negligible: ["plain", "Too small to recognise"],
    kept: ["plain", "Kept as it is"],
  };
  return verdicts[face.verdict];
}

/** Why a face did not get what was asked for, if it did not. @param {Face} face */
export function fallbackOf(face) {
  if (face.action === askedOf(face) || face.verdict === "negligible") return "";
  const instead = face.action === "keep" ? "left as it was" : actionNamed(face.action).done;
  return `It could not be ${actionNamed(face.asked).done} well enough, so it was ${instead}.`;
}

/** @type {[below: number, words: string][]} */
const CHANCES = [
  [0.05, "is very unlikely to"],
  [0.25, "is unlikely to"],
  [0.6, "may"],
  [0.9, "is likely to"],
  [Infinity, "is very likely to"],
];

/** The figure is a rough one, so it is given in steps of five and never as a certainty. @param {Face} face */
export function chanceOf({ chance, person }) {
  if (typeof chance !== "number") return "";
  const words = CHANCES.find(([below]) => chance < below)?.[1];
  const figure = chance < 0.05 ? "under 5%" : chance > 0.95 ? "over 95%" : `about ${Math.round(chance * 20) * 5}%`;
  return `A face search ${words} find ${person ?? "this person"}: ${figure}.`;
}

/** @param {Face} face @param {number} index */
export const faceName = ({ person, frame }, index) =>
  [`Face ${index + 1}`, person, frame && `frame ${frame + 1}`].filter(Boolean).join(", ");

/** @param {Job} job */
export const nameOf = (job) => job.name ?? "Unnamed photo";

/** @param {string} words */
export const capital = (words) => words[0].toUpperCase() + words.slice(1);

/** @param {number} number @param {string} thing */
export const count = (number, thing) => `${number.toLocaleString("en")} ${thing}${number === 1 ? "" : "s"}`;

/** A result's verdict and its faces in words, with the controls that change them. */

import { badge, button, notice, segmented, TONE_ICONS } from "../controls.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import {
  actionLabels,
  actions,
  askedOf,
  chanceOf,
  faceName,
  fallbackOf,
  outcomeOf,
  REPLACEMENT_LIMITS,
  STRENGTHS,
  verdictOf,
} from "../words.js";
import { choiceAt, foundFaces, remediesFor, STRONGER, strongerFor, withAll, withChoice, without } from "./wish.js";

/**
 * @import {Child} from "../dom.js"
 * @import {Face, Job} from "../types.js"
 * @import {Viewer} from "./viewer.js"
 * @import {Wish} from "./wish.js"
 *
 * @typedef {object} Editing
 * @property {Job} job the latest result
 * @property {Wish} wish which is newer than the job while the next result is being made
 * @property {(wish: Wish) => unknown} ask
 */

/** @param {Job} job */
export function outcome(job) {
  const [tone, words] = outcomeOf(job);
  return h(
    `div.outcome.${tone}`,
    h("span.medallion", icon(TONE_ICONS[tone])),
    h("div.grow", h("h2", words), h("p.muted", job.detail)),
  );
}

/** @param {Job} job */
export const cautions = (job) =>
  h(
    "div.live",
    job.skipped &&
      notice("plain", "Photoveil made this photo earlier, so it was left as it is. These are the scores from then."),
    job.warnings.map((warning) => notice("warn", warning)),
    job.attribute_privacy && notice("plain", REPLACEMENT_LIMITS),
  );

/** @param {Editing} editing */
export function remedies({ job, wish, ask }) {
  const buttons = remediesFor([job]).map(({ label, apply }) => button(label, () => ask(apply(wish, job))));
  return buttons.length > 0 && h("div.actions.remedies", { role: "group", "aria-label": "What would help" }, buttons);
}

/** What holds for the whole photo. @param {Editing} editing */
export const photoControls = ({ job, wish, ask }) => [
  (wish.choices.length > 0 || wish.faces) &&
    button("Undo my choices", () => ask({ strength: wish.strength, choices: [] }), { class: "quiet" }),
  segmented("Strength", STRENGTHS, wish.strength ?? job.options.strength, (strength) => ask({ ...wish, strength })),
];

/** @param {Face} face @param {Wish} wish */
const actionOf = (face, wish) => choiceAt(wish, face.box)?.action ?? askedOf(face);

/** @param {Face} face @param {Editing} editing */
const removal = ({ box }, { wish, ask }) =>
  choiceAt(wish, box)?.drawn ? [button("Remove this box", () => ask(without(wish, box)), { class: "quiet" })] : [];

/** @param {Face} face @param {Editing} editing */
export function faceMenu(face, editing) {
  const { job, wish, ask } = editing;
  return [
    ...actions.map(({ name, label, hint }) =>
      button(label, () => ask(withChoice(wish, { box: face.box, action: name })), {
        class: "quiet",
        title: hint,
        "aria-pressed": String(name === actionOf(face, wish)),
      }),
    ),
    ...(strongerFor(job, face)
      ? [button(STRONGER.label, () => ask(STRONGER.apply(wish, job)), { class: "quiet" })]
      : []),
    ...removal(face, editing),
  ];
}

/** So that a crowd need not be clicked face by face. @param {Editing} editing */
function allFaces({ job, wish, ask }) {
  const [first, ...others] = foundFaces(wish, job).map((face) => actionOf(face, wish));
  const common = others.every((action) => action === first) && first;
  return (
    others.length > 0 &&
    h(
      "section.score",
      h("h3", "All faces"),
      segmented("Action for all faces", actionLabels(), common, (action) => ask(withAll(wish, job, action))),
    )
  );
}

/** @param {Face} face @param {Child} title @returns {Child} */
export const faceLines = (face, title) => [
  h("div.spread", title, badge(...verdictOf(face))),
  (fallbackOf(face) || chanceOf(face)) && h("p.hint", `${fallbackOf(face)} ${chanceOf(face)}`.trim()),
];

/**
 * @param {Job} job
 * @param {{editing?: Editing, viewer?: Viewer | null, more?: (face: Face) => Child}} [parts]
 */
export function faceList(job, { editing, viewer, more } = {}) {
  const rows = job.faces.map((face, index) => {
    const [name, { box, frame }] = [faceName(face, index), face];
    const zoom = viewer && !frame && button(name, () => viewer.zoomTo(box), { class: "link", title: "Zoom to it" });
    return h(
      "section.score.face",
      faceLines(face, h("h3", zoom || name)),
      editing &&
        !frame && [
          segmented(`Action for face ${index + 1}`, actionLabels(), actionOf(face, editing.wish), (action) =>
            editing.ask(withChoice(editing.wish, { box, action })),
          ),
          removal(face, editing),
        ],
      more?.(face),
    );
  });
  return h("div.live", editing && allFaces(editing), rows);
}

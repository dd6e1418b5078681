/** What can be done to one mark, in its row and in its menu. */

import { button } from "../controls.js";
import { actionLabels, actionNamed } from "../words.js";
import { awaitsConfirmation, withAction, withConfirmed, withMarks, withRemoved } from "./edits.js";

/**
 * @import {Face, Job} from "../types.js"
 * @import {Mark} from "./marks.js"
 * @import {Edits} from "./edits.js"
 *
 * @typedef {object} Editing
 * @property {Job} job the latest result
 * @property {Edits} edits which is newer than the job while the next result is being made
 * @property {Mark[]} marks
 * @property {(edits: Edits) => unknown} setEdits
 * @property {(faces: Face[]) => void} strengthen
 */

/** @param {Job} job */
export const faceActions = (job) =>
  Object.fromEntries(Object.entries(actionLabels()).filter(([name]) => !job.video || actionNamed(name).in_video));

/** @param {Mark} mark @param {Job} job @returns {Record<string, string>} */
export const actionsFor = ({ on }, job) =>
  ({ face: faceActions(job), detail: { cover: "Cover", keep: "Keep" }, box: {} })[on];

/** A doubtful find has none until the user gives it one. @param {Mark} mark */
export const actionOf = ({ doubt, choice, action }) => (doubt && !choice ? undefined : action);

/** @param {Mark} mark @param {Editing} editing */
export function removal(mark, { edits, setEdits }) {
  const dismiss = mark.on === "face" ? "Not a face" : "Nothing to hide";
  const label = mark.choice?.drawn ? "Remove this box" : dismiss;
  return button(label, () => setEdits(withRemoved(edits, mark)), { class: "quiet" });
}

/** Confirms a doubtful match, unless the user has since chosen for that face. @param {Mark} mark @param {Editing} editing */
export function confirmation({ face, choice }, { edits, setEdits }) {
  if (!face || choice || !awaitsConfirmation(face)) return null;
  const label = `Yes, ${actionNamed(face.if_confirmed).label.toLowerCase()} ${face.maybe}`;
  return button(label, () => setEdits(withConfirmed(edits, face)));
}

/** For a crowd with one speaker. A doubtful find is covered too, as it may be somebody. @param {Mark} mark @param {Editing} editing */
export function onlyThis(mark, { edits, marks, setEdits }) {
  const others = marks.filter((other) => other.on === "face" && other !== mark);
  const keep = () => setEdits(withAction(withMarks(edits, others, "cover"), [mark], "keep"));
  return mark.on === "face" && others.length > 0 && button("Show only this face, and cover the rest", keep);
}

/** A cloak that was kept faint for the sake of the look, beside the strong one, for the user to choose from. */

import { badge, button, notice } from "../controls.js";
import { Refusal } from "../daemon.js";
import { dialog } from "../dialog.js";
import { h, update } from "../dom.js";
import { chanceOf, faceName, isHeldBack, verdictOf } from "../words.js";
import { keyOf, placeOf, withStrength } from "./edits.js";
import { withRemedy } from "./remedies.js";
import { portrait } from "./view/pictures.js";

/**
 * @import {Child} from "../dom.js"
 * @import {Face, Job} from "../types.js"
 * @import {Picture} from "./view/pictures.js"
 * @import {Edits} from "./edits.js"
 * @typedef {{job: Pick<Job, "faces">, picture: Picture}} Sample
 * @typedef {(edits: Edits, signal: AbortSignal) => Promise<Sample>} Preview Makes a result that is only looked at.
 */

const CHANGES = { age: "how old the face looks", expression: "the face’s expression" };

/** @param {string} title @param {Face | undefined} face @param {Child} picture @param {Child} choice */
const column = (title, face, picture, choice) =>
  h(
    "section.card.sample",
    { "aria-label": title },
    h("div.portrait", picture),
    h("h3", title),
    h("div.measured", { role: "status" }, face && [badge(...verdictOf(face)), h("p", chanceOf(face))]),
    choice,
  );

/**
 * Gives these faces their `stronger` remedy. Where that would change a face's look, the user sees it first.
 * @param {Edits} edits @param {Face[]} faces @param {{job: Job, picture?: Picture}} result @param {Preview} preview
 */
export async function withStrongerCloaks(edits, faces, { job, picture }, preview) {
  const heldBack = faces.filter((face) => picture && isHeldBack(face) && !face.frame);
  const atOnce = (/** @type {number} */ index) =>
    faces.includes(job.faces[index]) && !heldBack.includes(job.faces[index]);
  const raised = job.remedies
    .filter(({ code }) => code === "stronger")
    .reduce((next, remedy) => withRemedy(next, job, { ...remedy, faces: remedy.faces.filter(atOnce) }), edits);
  if (!picture || !heldBack.length) return raised;
  const makeStrong = (/** @type {AbortSignal} */ signal) => preview(withStrength(raised, heldBack, "strong"), signal);
  return withStrength(raised, await chooseLooks(heldBack, { job, picture }, makeStrong), "strong");
}

/**
 * Asks about each face in turn. If the dialog is closed early, the answers so far count.
 * @param {Face[]} faces @param {Sample} faint @param {(signal: AbortSignal) => Promise<Sample>} makeStrong
 * @returns {Promise<Face[]>} those that are to get the strong cloak
 */
function chooseLooks(faces, faint, makeStrong) {
  const [body, closed] = [h("div.stack.looks"), new AbortController()];
  const title = "Keep the look, or cloak more strongly?";
  const element = dialog({ title, body, kind: "wide", onClose: () => closed.abort() });
  /** @type {Face[]} */
  const chosen = [];
  /** @type {Sample | undefined} */
  let strong;
  let [index, problem] = [0, ""];

  /** A double click must not answer for the next face, unseen. @param {Event} click @param {Face[]} picked */
  function answer(click, picked) {
    if (/** @type {MouseEvent} */ (click).detail > 1) return;
    chosen.push(...picked);
    if (++index < faces.length) draw();
    else element.close();
  }

  function draw() {
    const face = faces[index];
    if (!face) return;
    const other = strong?.job.faces.find((one) => keyOf(placeOf(one)) === keyOf(placeOf(face)));
    const place = faces.length > 1 ? ` (${index + 1} of ${faces.length})` : "";
    update(
      body,
      h(
        "p",
        h("strong", `${faceName(face, faint.job.faces.indexOf(face))}${place}. `),
        `Its cloak was kept faint, and falls short. A strong one may change ${CHANGES[face.held_back ?? "age"]}. `,
        "If neither will do, replace, soften or cover the face.",
      ),
      problem && notice("bad", `The strong cloak could not be made. ${problem}`),
      h(
        "div.samples",
        column(
          "Faint",
          face,
          portrait(faint.picture, face.box, "The face with the faint cloak"),
          button("Keep the look", (click) => answer(click, [])),
        ),
        column(
          "Strong",
          other,
          strong
            ? portrait(strong.picture, face.box, "The face with the strong cloak")
            : !problem && h("progress", { "aria-label": "Making the strong cloak" }),
          button("Use the strong cloak", (click) => answer(click, [face]), {
            class: other?.verdict === "hidden" && "primary",
            disabled: !strong,
          }),
        ),
      ),
    );
  }

  draw();
  makeStrong(closed.signal)
    .then((sample) => (strong = sample))
    .catch((error) => (problem = error instanceof Refusal ? error.message : "Photoveil did not answer."))
    .then(draw);
  return new Promise((resolve) => closed.signal.addEventListener("abort", () => resolve(chosen)));
}

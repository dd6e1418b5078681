/** A cloak that was kept faint for the sake of the look, beside the strong one, for the user to choose from. */

import { badge, button, notice } from "../controls.js";
import { Refusal } from "../daemon.js";
import { dialog } from "../dialog.js";
import { h, update } from "../dom.js";
import { chanceOf, faceName, verdictOf } from "../words.js";
import { portrait } from "./pictures.js";

/**
 * @import {Child} from "../dom.js"
 * @import {Face, Job} from "../types.js"
 * @import {Picture} from "./pictures.js"
 * @typedef {{job: Job, picture: Picture}} Sample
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
 * Asks about each face in turn. If the dialog is closed early, the answers so far count.
 * @param {Face[]} faces @param {Sample} faint @param {(signal: AbortSignal) => Promise<Sample>} makeStrong
 * @returns {Promise<Face[]>} those that are to get the strong cloak
 */
export function chooseLooks(faces, faint, makeStrong) {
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
    const other = strong?.job.faces.find(({ box }) => `${box}` === `${face.box}`);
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

/** The list of what was found, with the controls that change it. What needs a look comes first. */

import { badge, button, folded, segmented } from "../controls.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { count, DETAIL_MODES, notesOn, STRENGTHS } from "../words.js";
import { actionOf, actionsFor, faceActions, removal } from "./changes.js";
import { foundFaces } from "./marks.js";
import { IGNORE, keyOf, NO_WISH, sameWish, withAction, withMarks, without } from "./wish.js";

/**
 * @import {Child} from "../dom.js"
 * @import {Face, Job} from "../types.js"
 * @import {Editing} from "./changes.js"
 * @import {Mark} from "./marks.js"
 * @import {Place} from "./wish.js"
 *
 * @typedef {object} Showing
 * @property {Job} job
 * @property {Mark[]} marks
 * @property {(place: Place & {face?: Face}) => Child} [thumbnail] as it was
 * @property {(mark: Mark) => void} [reveal]
 * @property {(mark: Mark) => void} [adjust]
 * @property {(mark: Mark, anchor: HTMLElement) => void} [open]
 * @property {(face: Face) => Child} [more]
 *
 * @typedef {Showing | (Showing & Editing)} View
 */

/** More marks than this are shown as a sheet of thumbnails. */
const FEW = 4;
const SOUNDS = { keep: "Keep the voices", drop: "Drop the sound" };

/** @param {Mark} mark @param {Showing} showing @param {Child} title */
export const markTitle = (mark, { thumbnail }, title) =>
  h("div.inline.mark-title", !mark.later && thumbnail?.(mark), h("h3.grow", title), badge(...mark.verdict));

/** @param {Mark} mark @param {View} view */
function row(mark, view) {
  const { name, face, later } = mark;
  const { reveal, job } = view;
  const link = reveal && !later && button(name, () => reveal(mark), { class: "link", title: "Show it" });
  const [choices, notes] = [actionsFor(mark, job), face && notesOn(face)];
  const label = `Action for ${name.split(",")[0].toLowerCase()}`;
  return h(
    `section.score.${mark.on}`,
    { key: `${keyOf(mark)} ${name}`, "data-mark": keyOf(mark) },
    markTitle(mark, view, link || name),
    notes && h("p.hint", notes),
    "ask" in view &&
      !later &&
      h(
        "div.choices",
        mark.on !== "box" &&
          segmented(label, choices, actionOf(mark), (action) => view.ask(withAction(view.wish, [mark], action))),
        removal(mark, view),
      ),
    face && view.more?.(face),
  );
}

/** @param {Mark} mark @param {View} view */
const tile = (mark, { thumbnail, open }) =>
  button(
    [thumbnail?.(mark), h("span.tag", mark.action === "keep" && !mark.doubt ? icon("eye") : mark.short)],
    (click) => open?.(mark, /** @type {HTMLElement} */ (click.currentTarget)),
    {
      key: keyOf(mark),
      class: `tile ${mark.verdict[0]}`,
      title: `${mark.name}: ${mark.verdict[1]}`,
      "aria-label": `Change ${mark.name.toLowerCase()}, ${mark.verdict[1].toLowerCase()}`,
      "aria-haspopup": "true",
      "data-mark": keyOf(mark),
    },
  );

/** @param {string} title @param {Mark[]} marks @param {View} view @param {Child} [controls] for all of them */
function group(title, marks, view, controls) {
  const rows = marks.map((mark) => row(mark, view));
  const tiles = marks.flatMap((mark) => (view.open && !mark.later ? tile(mark, view) : []));
  const sheet = [tiles.length > 0 && h("div.sheet", tiles), folded(`Each of the ${marks.length}`, rows)];
  return (
    (rows.length > 0 || Boolean(controls)) &&
    h(
      "section.findings",
      { key: title, "aria-label": title },
      h("h3", title),
      controls,
      rows.length > FEW ? sheet : rows,
    )
  );
}

/** @param {Mark[]} doubts @param {Editing} editing */
const doubtControls = (doubts, { wish, ask }) =>
  doubts.length > 1 &&
  h(
    "div.actions",
    button(`Cover all ${doubts.length}`, () => ask(withMarks(wish, doubts, "cover"))),
    button("None is a face", () => ask(withAction(wish, doubts, IGNORE))),
  );

/** So that a crowd need not be clicked face by face. @param {Editing} editing */
function allFaces({ job, wish, marks, ask }) {
  const faces = foundFaces(marks);
  if (job.faces_searched && faces.length < 2) return null;
  const [first = wish.faces ?? job.options.faces, ...others] = faces.map(({ action }) => action);
  const common = others.every((action) => action === first) && first;
  return segmented("Action for all faces", faceActions(job), common, (action) =>
    ask(faces.length ? withMarks(wish, faces, action) : { ...wish, faces: action }),
  );
}

/** @param {Editing} editing */
const detailMode = ({ job, wish, ask }) =>
  !job.video &&
  segmented("What to do with text, plates and codes", DETAIL_MODES, wish.details ?? job.options.details, (details) =>
    ask({ ...wish, details, choices: wish.choices.filter(({ on, action }) => on !== "detail" || action === IGNORE) }),
  );

/** @param {Editing & Showing} editing */
function dismissed({ wish, ask, thumbnail }) {
  const lines = wish.choices
    .filter(({ action }) => action === IGNORE)
    .map((choice, index) =>
      h(
        "div.inline.mark-title",
        thumbnail?.(choice),
        h("p.grow", choice.on === "face" ? "Not a face" : "Nothing to hide"),
        button("Bring back", () => ask(without(wish, choice)), { "aria-label": `Bring back find ${index + 1}` }),
      ),
    );
  const summary = `${count(lines.length, "find")} dismissed`;
  return lines.length > 0 && h("section.score", { key: "dismissed" }, folded(summary, h("div.stack", lines)));
}

/** @param {Omit<Editing, "marks">} editing */
export const soundChoice = ({ job, wish, ask }) =>
  job.video?.sound !== "none" &&
  segmented("Sound", SOUNDS, wish.sound ?? job.options.sound, (sound) => ask({ ...wish, sound }));

/** What holds for the whole file. @param {Editing} editing */
function wholeFile(editing) {
  const { job, wish, ask } = editing;
  const setting = job.video
    ? soundChoice(editing)
    : segmented("Strength", STRENGTHS, wish.strength ?? job.options.strength, (strength) => ask({ ...wish, strength }));
  const fresh = { ...(wish.strength && { strength: wish.strength }), ...NO_WISH };
  const controls = [
    setting && [h("h3", job.video ? "Sound" : "Strength"), setting],
    !sameWish(wish, fresh) && button("Undo all my choices", () => ask(fresh), { class: "quiet" }),
  ];
  return controls.some(Boolean) && h("section.score", { key: "whole" }, ...controls);
}

/** @param {View} view */
export function findings(view) {
  const editing = "ask" in view && view;
  const forAll = editing && allFaces(editing);
  const {
    failing = [],
    doubt = [],
    face = [],
    detail = [],
    box = [],
  } = Object.groupBy(view.marks, (mark) => {
    if (mark.failing) return "failing";
    return mark.doubt ? "doubt" : mark.on;
  });
  return h(
    "div.live",
    [
      group("Needs a look", failing, view),
      group(
        "Maybe a face",
        doubt,
        view,
        editing &&
          doubtControls(
            doubt.filter(({ later }) => !later),
            editing,
          ),
      ),
      group(forAll && face.length > 1 ? "All faces" : "Faces", face, view, forAll),
      group("Your boxes", box, view),
      group("Text, plates and codes", detail, view, editing && detailMode(editing)),
      editing && dismissed(editing),
      editing && wholeFile(editing),
    ].filter(Boolean),
  );
}

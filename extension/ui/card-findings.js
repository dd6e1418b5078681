// What the card says of faces and details, and what it offers to do about them.

import { problemOf, syncRules } from "../lib/daemon.js";
import { optionsOf } from "../lib/sites.js";
import { badge, button, folded } from "../shared/controls.js";
import { h } from "../shared/dom.js";
import { NO_EDITS, sameEdits } from "../shared/editor/edits.js";
import { marksOf } from "../shared/editor/marks.js";
import { offersFor } from "../shared/editor/remedies.js";
import { actionNamed, count, isExposed, isHeldBack, notesOn } from "../shared/words.js";
import { send } from "./screen-port.js";

/** @import {Mark} from "../shared/editor/marks.js" */

const FACES_SHOWN = 2;
const SUGGESTED = "primary wide";
/** Covering is much less work than cloaking, so it may succeed after these problems. */
const OVERLOAD_CODES = ["timeout", "out_of_memory", "worker_crashed"];

/**
 * A button that protects again each file whose edits it changes. There is no button if it would change nothing.
 * @param {UploadView} upload @param {string} label @param {(photo: PhotoView) => Edits | false | undefined} editsFor
 * @param {boolean} [suggested]
 */
function offer({ id, photos }, label, editsFor, suggested) {
  /** @type {[number, Edits][]} */
  const changed = photos.flatMap((photo, index) => {
    const edits = !photo.leftOut && editsFor(photo);
    return edits && !sameEdits(edits, photo.edits) ? [[index, edits]] : [];
  });
  return changed.length
    ? button(label, () => send({ id, type: "edit", changed }), { class: suggested && SUGGESTED })
    : [];
}

/** @param {UploadView} upload */
const soundButton = (upload) =>
  offer(upload, "Drop the sound", ({ video, job, edits }) => {
    const heard = job ? job.video?.sound === "kept" : video && upload.rules?.defaults.sound === "keep";
    return heard && { ...edits, sound: "drop" };
  });

/** The buttons for videos that are still being worked on. @param {UploadView} upload */
export function videoButtons(upload) {
  const usual = optionsOf(upload.rule).faces ?? upload.rules?.defaults.faces;
  /** @param {string} faces @returns {(photo: PhotoView) => Edits | false} */
  const ifBare =
    (faces) =>
    ({ video, filmOf, edits }) =>
      video && filmOf === undefined && !actionNamed(edits.faces ?? usual).in_video && { ...edits, faces };
  if (!usual) return [];
  return [
    offer(upload, "Soften the faces", ifBare("soften")),
    offer(upload, "Cover the faces", ifBare("cover")),
    soundButton(upload),
  ].flat();
}

/** After a video was sent with bare faces, offers to hold such videos from now on. @param {PhotoView[]} photos */
export function holdNextTime(photos) {
  /** @param {Event} click */
  async function hold({ target, isTrusted }) {
    if (!isTrusted) return;
    const words = await syncRules({ hold_bare_faces: "always" }).then(
      () => "Such a video now waits for you. Remove this one from the site, and add it again.",
      (error) => problemOf(error).message,
    );
    /** @type {Element} */ (target).replaceWith(h("p", words));
  }
  return (
    photos.some(({ job }) => job?.reasons.includes("faces_bare") && !job.hold) &&
    h(
      "div.note",
      "The site has it, with its faces bare.",
      button("Next time, let me cover them first", hold, { class: "link" }),
    )
  );
}

/**
 * Faces and details, with those that failed first.
 * @param {PhotoView[]} photos
 * @param {(mark: Mark) => unknown} [wanted]
 */
export function marksIn(photos, wanted = () => true) {
  const marks = photos.flatMap(({ name, job }) =>
    (job ? marksOf(job, NO_EDITS) : []).filter(wanted).map((mark) => ({ ...mark, of: name })),
  );
  const lines = marks
    .toSorted((a, b) => Number(b.verdict[0] === "warn") - Number(a.verdict[0] === "warn"))
    .map(({ name, of, verdict, face, doubt }) => {
      const title = `${doubt ? "Maybe a face" : name}${photos.length > 1 ? ` of ${of}` : ""}`;
      return h("li", h("div.spread", h("span.clip", title), badge(...verdict)), face && h("p.hint", notesOn(face)));
    });
  const list = h("ul.stack.faces", { tabindex: lines.length > FACES_SHOWN && 0 }, lines);
  const things = count(lines.length, marks.every(({ on, doubt }) => on === "face" && !doubt) ? "face" : "find");
  return lines.length > FACES_SHOWN ? folded(`Each of ${things}`, list) : lines.length > 0 && list;
}

/** Tells the user what to check in photos that the site already has. @param {PhotoView[]} photos */
export function adviceAfterSending(photos) {
  const jobs = photos.flatMap(({ job }) => (job?.faces_searched && !job.video ? job : []));
  const words = jobs.some(({ faces }) => faces.some(isExposed))
    ? "A face can still be recognised. To hide it, remove the photo from the site, add it again and choose Review first."
    : "Count the faces before you post. If one was missed, add the file again and choose Review first.";
  return jobs.length > 0 && h("p.hint", words);
}

/** The buttons that apply a remedy to the held photos. @param {UploadView} upload */
export function remedyButtons(upload) {
  const jobs = upload.photos.flatMap(({ held, job }) => (held && job) || []);
  const changesALook = jobs.some(({ faces }) => faces.some(isHeldBack));
  return [
    ...offersFor(jobs).map(({ code, label, apply }, index) => {
      if (code === "enroll") return button(label, () => send({ type: "enroll" }), { class: "wide" });
      // Only the review is large enough to show what a stronger cloak does to the look.
      if (code === "stronger" && changesALook)
        return button(`${label}: compare first`, () => send({ id: upload.id, type: "review" }), { class: SUGGESTED });
      return offer(upload, label, ({ held, job, edits }) => held && job && apply(edits, job), !index);
    }),
    offer(
      upload,
      "Cover the faces",
      ({ held, problem, edits }) =>
        held && problem && OVERLOAD_CODES.includes(problem.code) && { ...edits, faces: "cover" },
      true,
    ),
    soundButton(upload),
  ].flat();
}

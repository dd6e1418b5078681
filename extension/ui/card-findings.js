// What the card says of faces and details, and what it offers to do about them.

import { problemOf, syncRules } from "../lib/daemon.js";
import { optionsOf } from "../lib/sites.js";
import { badge, button, folded } from "../shared/controls.js";
import { h } from "../shared/dom.js";
import { marksOf } from "../shared/editor/marks.js";
import { remediesFor } from "../shared/editor/remedies.js";
import { NO_WISH, sameWish } from "../shared/editor/wish.js";
import { count, notesOn, VIDEO_ACTIONS } from "../shared/words.js";
import { send } from "./screen-port.js";

/** @import {Mark} from "../shared/editor/marks.js" */

const FACES_SHOWN = 2;
/** Problems that covering, which is much less work than cloaking, may get past. */
const HEAVY = ["timeout", "out_of_memory", "worker_crashed"];

/**
 * A button that runs again each file for which it has a new wish, if there is one.
 * @param {UploadView} upload @param {string} label @param {(photo: PhotoView) => Wish | false | undefined} wishFor
 * @param {boolean} [safe]
 */
function offer({ id, photos }, label, wishFor, safe) {
  /** @type {[number, Wish][]} */
  const wishes = photos.flatMap((photo, index) => {
    const wish = !photo.leftOut && wishFor(photo);
    return wish && !sameWish(wish, photo.wish) ? [[index, wish]] : [];
  });
  return wishes.length
    ? button(label, () => send({ id, type: "wish", wishes }), { class: safe && "primary safe" })
    : [];
}

/** @param {UploadView} upload */
const soundButton = (upload) =>
  offer(upload, "Drop the sound", ({ video, job, wish }) => {
    const heard = job ? job.video?.sound === "kept" : video && upload.rules?.defaults.sound === "keep";
    return heard && { ...wish, sound: "drop" };
  });

/** For videos that are still being worked on. @param {UploadView} upload */
export function videoButtons(upload) {
  const usual = optionsOf(upload.rule).faces ?? upload.rules?.defaults.faces;
  /** @param {string} faces @returns {(photo: PhotoView) => Wish | false} */
  const ifBare =
    (faces) =>
    ({ video, filmOf, wish }) =>
      video && filmOf === undefined && !VIDEO_ACTIONS.includes(String(wish.faces ?? usual)) && { ...wish, faces };
  if (!usual) return [];
  return [
    offer(upload, "Cover the faces", ifBare("cover")),
    offer(upload, "Soften the faces", ifBare("soften")),
    soundButton(upload),
  ].flat();
}

/** A video with bare faces has gone, since the settings do not hold it. @param {PhotoView[]} photos */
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

/** Faces and details, with those that failed first. @param {PhotoView[]} photos @param {(mark: Mark) => unknown} [wanted] */
export function marksIn(photos, wanted = () => true) {
  const marks = photos.flatMap(({ name, job }) =>
    (job ? marksOf(job, NO_WISH) : []).filter(wanted).map((mark) => ({ ...mark, of: name })),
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

/** No score tells of a face that was not found. @param {PhotoView[]} photos */
export const lookAgain = (photos) =>
  photos.some(({ job }) => job?.faces_searched && !job.video) &&
  h("p.hint", "Count the faces before you post. If one was missed, add the file again and choose Review first.");

/** What one click can do for the held photos. @param {UploadView} upload */
export function remedyButtons(upload) {
  const remedies = remediesFor(upload.photos.flatMap(({ held, job }) => (held && job) || []));
  return [
    ...remedies.map(({ label, apply, safe }) =>
      offer(upload, label, ({ held, job, wish }) => held && job && apply(wish, job), safe),
    ),
    offer(
      upload,
      "Cover the faces",
      ({ held, problem, wish }) => held && problem && HEAVY.includes(problem.code) && { ...wish, faces: "cover" },
      true,
    ),
    soundButton(upload),
  ].flat();
}

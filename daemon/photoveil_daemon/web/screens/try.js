/** Try a photo or a video: protect it, look closely, change your mind, download. */

import { forget, remembered } from "../parts/remembered.js";
import { limits } from "../parts/scores.js";
import { Trial } from "../parts/trial.js";
import { button, notice } from "../shared/controls.js";
import { h } from "../shared/dom.js";
import { icon } from "../shared/icons.js";
import { dropzone, heading, PHOTOS_AND_VIDEOS, photoButton } from "../ui/controls.js";
import { toast } from "../ui/dialogs.js";

/** The screen's content outlives a visit to another screen, so that a result is still there on return. */
const stage = h("div.live");
/** @type {Trial | null} */
let trial = null;
addEventListener("keydown", (event) => trial?.key(event));

/** @param {File[]} files */
export function tryPhoto(files) {
  const file = files.find(({ type }) => !type.startsWith("video/")) ?? files[0]; // of a Live Photo, the photo
  if (files.length > 1)
    toast("plain", `This screen takes one file at a time, so only ${file.name} is used. For many, add a folder.`);
  trial?.close();
  trial = new Trial(file);
  stage.replaceChildren(
    heading(
      "Try a photo",
      "Click a face to choose what is done to it, or to show only that one.",
      photoButton([icon("photo"), "Another file"], tryPhoto, { accept: PHOTOS_AND_VIDEOS }),
    ),
    trial.element,
  );
  location.hash = "#/try";
}

function reloadNotice() {
  const earlier = remembered();
  function drop() {
    forget();
    tryScreen();
  }
  const words = `The page was reloaded. Choose ${earlier?.name} again, and your choices for it come back.`;
  return h("div.live", earlier && notice("warn", words, button("Forget them", drop)));
}

export function tryScreen() {
  if (!trial) {
    stage.replaceChildren(
      heading("Try a photo", "See what Photoveil changes, and what it measures."),
      reloadNotice(),
      dropzone("Drop a photo or a video here", tryPhoto, true),
      limits(),
    );
  }
  return [stage];
}

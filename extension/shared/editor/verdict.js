/** A result's verdict in words, and where to go from it. */

import { button, notice, TONE_ICONS } from "../controls.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { faceCount, outcomeOf, REPLACEMENT_LIMITS } from "../words.js";
import { remediesFor } from "./remedies.js";

/**
 * @import {Job} from "../types.js"
 * @import {Wish} from "./wish.js"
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
      notice("plain", "Photoveil made this file earlier, so it was left as it is. These are the scores from then."),
    job.warnings.map((warning) => notice("warn", warning)),
    job.attribute_privacy && notice("plain", REPLACEMENT_LIMITS),
  );

/** @param {{job: Job, wish: Wish, ask: (wish: Wish) => unknown}} editing */
export function remedies({ job, wish, ask }) {
  const buttons = remediesFor([job]).map(({ label, apply, safe }) =>
    button(label, () => ask(apply(wish, job)), { class: safe && "primary" }),
  );
  return buttons.length > 0 && h("div.actions.remedies", { role: "group", "aria-label": "What would help" }, buttons);
}

/** No score tells of a face that was not found: only the user can. @param {Job} job @param {(click: Event) => void} [mark] */
export function headCount(job, mark) {
  if (!job.faces_searched || job.video) return null; // a video's report asks for it to be watched
  const found = faceCount(job, (face) => !face.frame);
  const question = found ? `Count the faces: are there more than ${found}?` : "Is there a face in it after all?";
  return h(
    "p.head-count",
    h("strong", question),
    " A face that was missed stays bare. ",
    mark && button("Mark it", mark, { class: "link" }),
  );
}

/** A job's report, for someone who has never heard of an embedding. */

import { badge, folded, notice, TONE_ICONS } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { detailOf, LIMITS, outcomeOf, percent, REPLACEMENT_LIMITS, verdictOf } from "../words.js";
import { attributePrivacy } from "./replacement.js";

/**
 * @import {Face, Job, Recogniser, Search} from "../types.js"
 * @import {Child} from "../ui/dom.js"
 * @import {Tone} from "../ui/controls.js"
 */

/** @type {Record<string, [Tone, string]>} */
const SEARCH_VERDICTS = {
  hidden: ["good", "Hidden in our test"],
  still_matches: ["warn", "Can still be found"],
  unavailable: ["warn", "Could not be hidden"],
  kept: ["plain", "Left as it is"],
};

/** What recognisers help to make, by a face's action. @type {Record<string, string | undefined>} */
const MADE = { cloak: "the cloak", anonymize: "the new face" };

/** @param {Child} title @param {Child} aside @param {...Child} content */
const block = (title, aside, ...content) => h("section.score", h("div.spread", h("h3", title), aside), ...content);

/** How alike the face is, on a bar that shows where this recogniser says "same person". @param {Face} face @param {Recogniser} model */
function likeness(face, { name, role, threshold }) {
  const [before, after] = [face.similarity_before[name] ?? 1, face.similarity[name]];
  const [from, to, line] = [before, after, threshold].map(percent);
  const words = `Likeness ${from} before and ${to} after. Above ${line}, ${name} says same person.`;
  return h(
    `div.likeness.${after > threshold ? "warn" : "good"}`,
    h("div.spread", h("span.muted", "Likeness"), h("span.figures", `${from} → `, h("strong", to))),
    h(
      "div.gauge",
      { role: "img", "aria-label": words, style: `--before: ${from}; --after: ${to}; --line-at: ${line}` },
      h("i.moved"),
      h("i.before"),
      h("i.after"),
    ),
    h("div.scale", { "aria-hidden": "true" }, h("span", "Stranger"), h("span", `Same person, from ${line}`)),
    h(
      "p.hint",
      `Checked by ${name}`,
      MADE[face.action] && `, which ${role === "check" ? "had no part in" : "helped to make"} ${MADE[face.action]}`,
      ".",
    ),
  );
}

/** @param {Job} job @param {Face} face @param {number} index @param {Child} controls */
function faceBlock(job, face, index, controls) {
  const measured = job.models.filter((model) => model.name in face.similarity);
  const closeness = (/** @type {Recogniser} */ model) => face.similarity[model.name] - model.threshold;
  const [closestCheck] = measured.filter((model) => model.role === "check").sort((a, b) => closeness(b) - closeness(a));
  // Any model that still matches decides the verdict, so it is never folded away.
  const shown = measured.filter(
    (model) => model === closestCheck || (face.verdict === "still_matches" && closeness(model) > 0),
  );
  const others = measured.filter((model) => !shown.includes(model));
  const makers = MADE[face.action] && others.every((model) => model.role === "cloak");
  return block(
    `Face ${index + 1}${face.frame ? `, frame ${face.frame + 1}` : ""}`,
    badge(...verdictOf(face)),
    h(
      "div.live",
      shown.map((model) => likeness(face, model)),
    ),
    controls,
    others.length > 0 &&
      folded(
        makers ? `The models that made ${MADE[face.action]}` : "The other models",
        h(
          "div.stack",
          others.map((model) => likeness(face, model)),
        ),
      ),
  );
}

/** @param {Search} search */
const stillMatches = (search) => search.hamming_distance <= search.threshold;

/** @param {Search} search */
const searchLines = (search) =>
  h(
    stillMatches(search) ? "div.search.warn" : "div.search.good",
    h(
      "div.spread",
      h("span.muted", search.name),
      h("strong", stillMatches(search) ? "Still knows the photo" : "No longer knows it"),
    ),
    h(
      "p.hint",
      `Of ${search.references.toLocaleString("en")} test searches, ${search.retrieved_before} found it before and ${search.retrieved_after} after. `,
      `This model ${search.in_loss ? "helped to make" : "had no part in"} the change.`,
    ),
  );

/** The verdict rests on the models that made the change, so the badge says when another is not fooled. @param {{verdict: string, models: Search[]}} retrieval */
function searchBlock({ verdict, models }) {
  const fooled = models.filter((search) => !stillMatches(search)).length;
  const mixed = verdict === "hidden" && fooled < models.length;
  return block(
    "Image search",
    mixed ? badge("warn", `Hidden from ${fooled} of ${models.length}`) : badge(...SEARCH_VERDICTS[verdict]),
    models.map(searchLines),
  );
}

/** @param {Job} job */
function qualityBlock({ ssim, psnr, faces }) {
  if (psnr === null || ssim === null) return block("Visual quality", badge("plain", "Unchanged"));
  const cloaked = faces.flatMap((face) => (face.action === "cloak" && face.ssim !== null ? [face.ssim] : []));
  const share = (/** @type {number} */ value) => `${(Math.floor(value * 1000) / 10).toFixed(1)}%`;
  return block(
    "Visual quality",
    h("span.figures", h("strong", share(ssim))),
    h(
      "p.hint",
      "How much it still looks like the original",
      cloaked.length > 0 && `; ${share(Math.min(...cloaked))} on the most changed cloaked face`,
      `. Measured as SSIM; the PSNR is ${psnr.toFixed(0)} dB.`,
    ),
  );
}

/** @param {Job} job */
export function outcome(job) {
  const [tone, words] = outcomeOf(job);
  return h(
    `div.outcome.${tone}`,
    h("span.medallion", icon(TONE_ICONS[tone])),
    h("div.grow", h("h2", words), h("p.muted", detailOf(job))),
  );
}

export const limits = () => h("p.limits", h("strong", "What this cannot do. "), LIMITS);

/** @param {Job} job @param {(face: Face, index: number) => Child} [controlsFor] @returns {Child} */
export function scores(job, controlsFor) {
  if (job.error) return null;
  const removed = job.removed_metadata;
  return [
    h(
      "div.live",
      job.skipped &&
        notice("plain", "Photoveil made this photo earlier, so it was left as it is. These are the scores from then."),
      job.warnings.map((warning) => notice("warn", warning)),
      job.faces.some((face) => face.action === "anonymize") && notice("plain", REPLACEMENT_LIMITS),
    ),
    h(
      "div.live",
      job.faces.map((face, index) => faceBlock(job, face, index, controlsFor?.(face, index))),
    ),
    job.attribute_privacy && h("section.score", attributePrivacy(job.attribute_privacy)),
    job.retrieval && searchBlock(job.retrieval),
    qualityBlock(job),
    block(
      "Metadata",
      badge(removed.length ? "good" : "plain", removed.length ? "Removed" : "There was none"),
      removed.length > 0 && h("p.hint.sentence", `${removed.join(", ")}.`),
    ),
  ];
}

/** A Live Photo's film, which follows its photo's result: it gets the same treatment, or is left out. */

import { badge, button } from "../shared/controls.js";
import { Refusal } from "../shared/daemon.js";
import { h, update } from "../shared/dom.js";
import { soundChoice } from "../shared/editor/findings.js";
import { Player } from "../shared/editor/player.js";
import { IGNORE, queryOf, sameWish } from "../shared/editor/wish.js";
import { icon } from "../shared/icons.js";
import { outcomeOf } from "../shared/words.js";
import { protect, save } from "./protect.js";

/**
 * @import {Wish} from "../shared/editor/wish.js"
 * @import {Job} from "../shared/types.js"
 * @import {Progress, Result} from "./protect.js"
 */

/** Only where that takes no cover off the photo. @param {{job: Job, wish: Wish, ask: (wish: Wish) => void}} photo */
function coverBoth({ job, wish, ask }) {
  const placed = job.faces.some((face) => face.added || (face.doubtful && face.chosen)) || job.details?.length;
  const all = { ...wish, faces: "cover", choices: wish.choices.filter(({ action }) => action === IGNORE) };
  return !placed && !sameWish(all, wish) && button("Cover every face, and keep the film", () => ask(all));
}

export class Film {
  #file;
  /** @type {Result & {wish: Wish} | undefined} */
  #made;
  #url = "";
  #problem = "";
  #player = new Player();
  #words = h("div.stack");
  element = h("section.card.film", { hidden: true }, this.#words, this.#player.element);

  /** @param {File} file */
  constructor(file) {
    this.#file = file;
  }

  close() {
    URL.revokeObjectURL(this.#url);
    this.#made = undefined;
  }

  /**
   * A film that fails is left out, and its photo goes on.
   * @param {Job} photo @param {Wish} photoWish @param {AbortSignal} signal @param {(progress: Progress) => void} onProgress
   */
  async follow(photo, photoWish, signal, onProgress) {
    const wish = { ...photoWish, choices: [] };
    if (photo.film !== "same" || (this.#made && sameWish(wish, this.#made.wish))) return;
    try {
      const made = await protect(this.#file, queryOf(wish), signal, onProgress);
      this.close();
      [this.#made, this.#url] = [{ ...made, wish }, URL.createObjectURL(made.result)];
      this.#player.play(this.#url);
    } catch (error) {
      if (signal.aborted || !(error instanceof Refusal)) throw error;
      this.close();
      this.#problem = error.message;
    }
  }

  /** @param {{job: Job, wish: Wish, ask: (wish: Wish) => void}} photo @param {boolean} ready */
  draw(photo, ready) {
    const same = photo.job.film === "same";
    const holds = same && this.#made && sameWish({ ...photo.wish, choices: [] }, this.#made.wish);
    const made = holds ? this.#made : undefined;
    const verdict = made ? badge(...outcomeOf(made.job)) : badge("plain", ready ? "Left out" : "Not ready");
    const leftOut = same ? `It could not be protected. ${this.#problem}` : "Share the photo without it.";
    this.element.hidden = false;
    this.#player.element.hidden = !made;
    update(
      this.#words,
      h("div.spread", h("h3", "The Live Photo’s film"), verdict),
      h("p.hint", made ? made.job.detail : ready && leftOut),
      made?.job.warnings.map((warning) => h("p.hint", warning)),
      ready && !same && coverBoth(photo),
      same && this.#made && soundChoice({ ...photo, job: this.#made.job }),
      made && button([icon("download"), "Download the film"], () => save(this.#file, made), { disabled: !ready }),
    );
  }
}

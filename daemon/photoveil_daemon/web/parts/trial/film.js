/** A Live Photo's film, which follows its photo's result: it gets the same treatment, or is left out. */

import { badge, button } from "../../shared/controls.js";
import { Refusal } from "../../shared/daemon.js";
import { h, update } from "../../shared/dom.js";
import { IGNORE, queryOf, sameEdits } from "../../shared/editor/edits.js";
import { soundChoice } from "../../shared/editor/findings.js";
import { Player } from "../../shared/editor/view/player.js";
import { icon } from "../../shared/icons.js";
import { headlineOf } from "../../shared/words.js";
import { protect, save } from "./protect.js";

/**
 * @import {Edits} from "../../shared/editor/edits.js"
 * @import {Job} from "../../shared/types.js"
 * @import {Progress, Result} from "./protect.js"
 */

/**
 * A button that covers every face in both files. It is offered only if it takes no cover off the photo.
 * @param {{job: Job, edits: Edits, setEdits: (edits: Edits) => void}} photo
 */
function coverBoth({ job, edits, setEdits }) {
  const placed = job.faces.some((face) => face.added || (face.doubtful && face.chosen)) || job.details?.length;
  const all = { ...edits, faces: "cover", choices: edits.choices.filter(({ action }) => action === IGNORE) };
  return !placed && !sameEdits(all, edits) && button("Cover every face, and keep the film", () => setEdits(all));
}

export class FilmCard {
  #file;
  /** @type {Result & {edits: Edits} | undefined} */
  #latest;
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
    this.#latest = undefined;
  }

  /**
   * Protects the film as its photo was protected. If that fails, the film is left out and the photo is unaffected.
   * @param {Job} photo @param {Edits} photoEdits @param {AbortSignal} signal @param {(progress: Progress) => void}
   * onProgress
   */
  async follow(photo, photoEdits, signal, onProgress) {
    const edits = { ...photoEdits, choices: [] };
    if (photo.film !== "same" || (this.#latest && sameEdits(edits, this.#latest.edits))) return;
    try {
      const outcome = await protect(this.#file, queryOf(edits), signal, onProgress);
      this.close();
      [this.#latest, this.#url] = [{ ...outcome, edits }, URL.createObjectURL(outcome.result)];
      this.#player.play(this.#url);
    } catch (error) {
      if (signal.aborted || !(error instanceof Refusal)) throw error;
      this.close();
      this.#problem = error.message;
    }
  }

  /** @param {{job: Job, edits: Edits, setEdits: (edits: Edits) => void}} photo @param {boolean} ready */
  draw(photo, ready) {
    const same = photo.job.film === "same";
    const holds = same && this.#latest && sameEdits({ ...photo.edits, choices: [] }, this.#latest.edits);
    const shown = holds ? this.#latest : undefined;
    const verdict = shown ? badge(...headlineOf(shown.job)) : badge("plain", ready ? "Left out" : "Not ready");
    const leftOut = same
      ? `It could not be protected. ${this.#problem}`
      : "It cannot be given the same protection as the photo.";
    this.element.hidden = false;
    this.#player.element.hidden = !shown;
    update(
      this.#words,
      h("div.spread", h("h3", "The Live Photo’s film"), verdict),
      h("p.hint", shown ? shown.job.detail : ready && leftOut),
      shown?.job.notes.map(({ message }) => h("p.hint", message)),
      ready && !same && coverBoth(photo),
      same && this.#latest && soundChoice({ ...photo, job: this.#latest.job }),
      shown && button([icon("download"), "Download the film"], () => save(this.#file, shown), { disabled: !ready }),
    );
  }
}

/** One photo or video under the user's hands: the wish, its undo, and all that shows it. The page and the review run it. */

import { iconButton } from "../controls.js";
import { h } from "../dom.js";
import { findings } from "./findings.js";
import { marksOf } from "./marks.js";
import { Menu } from "./menu.js";
import { thumbnailStyle } from "./pictures.js";
import { Player } from "./player.js";
import { headCount, remedies } from "./verdict.js";
import { Viewer } from "./viewer.js";
import { keyOf, NO_WISH, sameWish, withDrawn, withMoved, withRemoved } from "./wish.js";

/**
 * @import {Face, Job} from "../types.js"
 * @import {Editing} from "./changes.js"
 * @import {Showing} from "./findings.js"
 * @import {Mark} from "./marks.js"
 * @import {Hands} from "./outlines.js"
 * @import {Picture} from "./pictures.js"
 * @import {Place, Wish} from "./wish.js"
 * @typedef {{past: Wish[], future: Wish[]}} Steps
 */

export class Editor {
  /** @type {Wish} All that the user has chosen, whether or not a result holds it yet. */
  wish = NO_WISH;
  /** @type {{job: Job, wish: Wish} | undefined} The latest result, and what it was made with. */
  made;
  /** @type {Viewer | undefined} */
  #viewer;
  /** @type {Player | undefined} */
  #player;
  /** @type {Picture | undefined} */
  #original;
  /** Addresses of the original, the video and each track's picture. @type {Map<string, string>} */
  #urls = new Map();
  #menu = new Menu();
  #picture = h("div.live", h("div.frame"));
  stage = h("div.picture", { onpointerdown: this.#leaveMenu.bind(this) }, this.#picture, this.#menu.element);
  #run;
  #steps;

  /** @param {(wish: Wish) => void} run has the result for a wish made @param {Steps} [steps] */
  constructor(run, steps = { past: [], future: [] }) {
    this.#run = run;
    this.#steps = steps;
  }

  /** Whether the result holds exactly the choices that are shown. */
  get applied() {
    return this.made !== undefined && sameWish(this.wish, this.made.wish);
  }

  get hasOriginal() {
    return this.#original !== undefined;
  }

  get #outlines() {
    return (this.#viewer ?? this.#player)?.outlines;
  }

  /** @param {Picture} original */
  showOriginal(original) {
    [this.#original, this.#viewer] = [original, new Viewer(original)];
    this.#address("original", original.blob);
    this.#picture.replaceChildren(this.#viewer.element);
  }

  /** @param {Picture} result */
  showPhoto(result) {
    this.#viewer?.compareWith(result);
  }

  /** @param {Blob} result @param {Face[]} tracks @param {(Blob | null)[]} pictures one for each of them */
  showVideo(result, tracks, pictures) {
    this.#viewer = this.#original = undefined;
    this.#player ??= new Player();
    if (!this.#picture.contains(this.#player.element)) this.#picture.replaceChildren(this.#player.element);
    this.#player.play(this.#address("video", result));
    for (const [index, picture] of pictures.entries()) if (picture) this.#address(`${tracks[index].box}`, picture);
  }

  close() {
    for (const url of this.#urls.values()) URL.revokeObjectURL(url);
  }

  /** @param {Wish} wish */
  ask(wish) {
    if (sameWish(wish, this.wish)) return;
    this.#steps.past.push(this.wish);
    this.#steps.future.length = 0;
    this.#go(wish);
  }

  /** Ctrl+Z, and Ctrl+Shift+Z or Ctrl+Y. @param {KeyboardEvent} event */
  key(event) {
    const key = event.key.toLowerCase();
    if (!(event.ctrlKey || event.metaKey) || event.altKey || (key !== "z" && key !== "y")) return;
    event.preventDefault();
    this.#step(key === "z" && !event.shiftKey ? "past" : "future");
  }

  undoButtons() {
    /** Not `disabled`, which would drop the keyboard at the last step. @param {keyof Steps} way */
    const props = (way) => ({ "aria-disabled": this.#steps[way].length ? null : "true" });
    return h(
      "div.inline.steps",
      iconButton("undo", "Undo", () => this.#step("past"), props("past")),
      iconButton("redo", "Redo", () => this.#step("future"), props("future")),
    );
  }

  /** Brings the marks in the photo up to date, and gives the parts that go beside it. @param {Showing["more"]} [more] */
  draw(more) {
    if (!this.made) return {};
    const view = { ...this.#view(this.made), more };
    /** @type {Hands} */
    const hands = {
      open: (mark, anchor) => this.#open(mark, anchor),
      add: (place) => this.ask(withDrawn(this.wish, place)),
      move: (mark, box) => this.ask(withMoved(this.wish, mark, box)),
      remove: (mark) => this.ask(withRemoved(this.wish, mark)),
    };
    const outlines = this.#viewer?.outlines;
    this.#viewer?.mark(view.marks, hands);
    if (view.job.video) this.#player?.mark(view.marks, hands, view.job.video);
    const mark = outlines && ((/** @type {Event} */ click) => outlines.startNew("face", click));
    return { next: [remedies(view), headCount(view.job, mark)], findings: findings(view) };
  }

  /** @param {{job: Job, wish: Wish}} made @returns {Editing & Showing} */
  #view({ job, wish }) {
    const viewer = this.#viewer;
    return {
      job,
      wish: this.wish,
      marks: marksOf(job, this.wish, wish),
      ask: (wish) => this.ask(wish),
      thumbnail: (place) => this.#thumbnail(place),
      reveal: (mark) => (viewer ? viewer.zoomTo(mark) : this.#player?.seek(middleOf(mark))),
      adjust: (mark) => this.#outlines?.startMoving(mark),
      open: (mark, anchor) => this.#open(mark, anchor),
    };
  }

  /** @param {Mark} clicked @param {HTMLElement} anchor */
  #open(clicked, anchor) {
    const view = this.made && this.#view(this.made);
    const mark = view?.marks.find((one) => !one.later && keyOf(one) === keyOf(clicked));
    if (!view || !mark) return;
    this.#outlines?.select(mark);
    this.#menu.open(mark, view, anchor);
  }

  /** @param {PointerEvent} down */
  #leaveMenu({ target }) {
    if (!this.#menu.element.contains(/** @type {Node} */ (target))) this.#menu.close();
  }

  /** @param {Place} place */
  #thumbnail({ on, box }) {
    if (!this.#original && on !== "face") return null;
    const url = this.#urls.get(this.#original ? "original" : `${box}`);
    const crop = this.#original ? thumbnailStyle(this.#original, box) : "";
    return h("span.thumbnail", { style: url && `background-image: url("${url}"); ${crop}` });
  }

  /** @param {string} name @param {Blob} blob */
  #address(name, blob) {
    const url = URL.createObjectURL(blob);
    URL.revokeObjectURL(this.#urls.get(name) ?? "");
    this.#urls.set(name, url);
    return url;
  }

  /** @param {keyof Steps} way */
  #step(way) {
    const wish = this.#steps[way].pop();
    if (!wish) return;
    this.#steps[way === "past" ? "future" : "past"].push(this.wish);
    this.#outlines?.sketch.stop();
    this.#go(wish);
  }

  /** @param {Wish} wish */
  #go(wish) {
    this.wish = wish;
    this.#menu.close();
    this.#run(wish);
  }
}

/** @param {Mark} mark */
const middleOf = ({ face }) => ((face?.start ?? 0) + (face?.end ?? 0)) / 2;

/** The marks on the photo: their outlines, the one that is selected, and the pointer and keys that change them. */

import { button } from "../controls.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { isMovable } from "./marks.js";
import { Sketch } from "./sketch.js";
import { keyOf, movedPlace } from "./wish.js";

/**
 * @import {Box} from "../types.js"
 * @import {Lens} from "./lens.js"
 * @import {Mark} from "./marks.js"
 * @import {Tool} from "./sketch.js"
 * @import {Place} from "./wish.js"
 *
 * @typedef {object} Hands What the user's steps ask for.
 * @property {(mark: Mark, anchor: HTMLElement) => void} open
 * @property {(place: Place) => void} add
 * @property {(mark: Mark, box: Box) => void} move
 * @property {(mark: Mark) => void} remove
 */

const LEAST_LABELLED = 90;
const CROWD = 12;
const TOOLS = /** @type {const} */ ({ face: ["person", "Add a face"], box: ["box", "Cover an area"] });
const KEYS = "Left and right arrows go to the next mark. Enter opens it, and Delete removes it.";

const corners = () => ["00", "10", "01", "11"].map((corner) => h("span.corner", { "data-corner": corner }));

/** @param {Mark} mark */
const areaOf = ({ box }) => box[2] * box[3];

export class Outlines {
  /** @type {Mark[]} From left to right. */
  #marks = [];
  /** @type {Hands | undefined} Without them, a click on a mark only zooms to it. */
  #hands;
  #selected = "";
  #frame;
  #lens;
  #draw;

  /** @param {HTMLElement} frame @param {Lens} lens @param {() => void} draw */
  constructor(frame, lens, draw) {
    this.#frame = frame;
    this.#lens = lens;
    this.#draw = draw;
    this.sketch = new Sketch(lens, {
      draw,
      add: (on, box) => this.#then({ on, box }, () => this.#hands?.add({ on, box })),
      move: (mark, box) => this.#then(movedPlace(mark, box), () => this.#hands?.move(mark, box)),
    });
  }

  /** @param {Mark[]} marks @param {Hands} [hands] */
  set(marks, hands) {
    this.#marks = marks.filter(({ later }) => !later).toSorted((a, b) => a.box[0] - b.box[0]);
    this.#hands = hands;
  }

  /** @param {Place} [place] */
  select(place) {
    this.#selected = place ? keyOf(place) : "";
    if (place) this.#lens.reveal(place.box);
    this.#draw();
  }

  /** A face that is placed with one click is a little larger than the usual one here. @param {Tool} tool @param {Event} click */
  startNew(tool, click) {
    const byKeys = /** @type {MouseEvent} */ (click).detail === 0;
    const faces = this.#marks.filter(({ on }) => on === tool).toSorted((a, b) => areaOf(a) - areaOf(b));
    const usual = faces[faces.length >> 1]?.box.slice(2).map((side) => 1.2 * side);
    this.#selected = "";
    this.sketch.startNew(tool, byKeys, usual);
    this.#frame.focus();
  }

  /** @param {Tool} tool */
  toolButton(tool) {
    const [[emblem, label], on] = [TOOLS[tool], this.sketch.tool === tool];
    const toggle = (/** @type {Event} */ click) => (on ? this.sketch.stop() : this.startNew(tool, click));
    return button([icon(emblem), label], toggle, { class: "tool", "aria-pressed": String(on) });
  }

  /** So that no box is on the screen, and not in the file, when Download is reached. @param {HTMLElement} element */
  finishOnLeaving(element) {
    element.addEventListener("focusout", ({ relatedTarget }) => {
      if (relatedTarget && !element.contains(/** @type {Node} */ (relatedTarget))) this.sketch.finish();
    });
  }

  /** @param {Mark} mark */
  startMoving(mark) {
    this.#frame.focus();
    this.select(mark);
    this.sketch.startMoving(mark);
  }

  /**
   * A find is moved only once it is selected, so that a drag across a crowd takes no cover off its face.
   * @param {PointerEvent} down @returns {boolean} whether the press is for a box
   */
  press(down) {
    const { sketch } = this;
    const target = /** @type {HTMLElement} */ (down.target);
    const mark = target.closest(".draft") ? sketch.mark : this.#markAt(target);
    if (sketch.tool) sketch.press(down);
    else if (mark && this.#isGrabbable(mark)) {
      if (mark !== sketch.mark) sketch.finish();
      sketch.grab(down, mark, target.dataset.corner);
    } else {
      sketch.finish();
      if (!mark) this.select();
      return false;
    }
    return true;
  }

  /** @param {KeyboardEvent} event @returns {boolean} whether the key was for a box */
  key(event) {
    if (this.sketch.active) return this.sketch.key(event);
    const mark = this.#markAt(/** @type {HTMLElement} */ (event.target));
    if (!mark) return false;
    const index = this.#marks.indexOf(mark);
    const next = { ArrowLeft: index - 1, ArrowRight: (index + 1) % this.#marks.length, Home: 0, End: -1 }[event.key];
    if (next !== undefined) this.#then(this.#marks.at(next));
    else if (this.#hands && ["Delete", "Backspace"].includes(event.key)) {
      this.#hands.remove(mark);
      this.#frame.focus();
    } else return false;
    return true;
  }

  /** @param {(box: Box) => string} place */
  render(place) {
    const { scale } = this.#lens;
    const stop = this.#marks.find((mark) => keyOf(mark) === this.#selected) ?? this.#marks[0];
    const moving = this.sketch.mark && keyOf(this.sketch.mark);
    // The smaller lie on top, so that a face inside a drawn box can still be clicked.
    const outlines = this.#marks
      .toSorted((a, b) => areaOf(b) - areaOf(a))
      .map((mark) => {
        const [[tone, words], key] = [mark.verdict, keyOf(mark)];
        const [selected, grabbable] = [key === this.#selected, this.#isGrabbable(mark)];
        const small = mark.box[2] * scale < LEAST_LABELLED || this.#marks.length > CROWD;
        /** @type {Record<string, unknown>} */
        const looks = {
          [tone]: true,
          small,
          bare: small && tone === "good" && (this.#marks.length > CROWD || mark.on !== "face"),
          doubtful: mark.face?.doubtful,
          selected,
          grabbable,
          moving: key === moving,
        };
        const said = [mark.face?.person, words].filter(Boolean).join(" · ");
        const short = mark.doubt ? `${mark.short}?` : mark.short;
        const sign = !mark.doubt && (tone === "warn" ? icon("alert") : mark.action === "keep" && icon("eye"));
        const tag = h("span.tag", sign, short, h("span", ` · ${said}`));
        return button([tag, selected && grabbable && corners()], (event) => this.#click(mark, event), {
          key,
          class: ["outline", ...Object.keys(looks).filter((name) => looks[name])].join(" "),
          style: place(mark.box),
          tabindex: mark === stop ? 0 : -1,
          "data-mark": key,
          "aria-label": `${mark.name}: ${words}`,
          "aria-haspopup": this.#hands && "true",
        });
      });
    const { help } = this.sketch;
    return [
      h("div.live", outlines),
      this.sketch.outline(place, corners()),
      h("div.live", { role: "status" }, help && h("p.caption.help", help)),
      this.#hands && h("p.caption.help.keys", KEYS),
    ];
  }

  /** @param {Mark} mark */
  #isGrabbable(mark) {
    return this.#hands && isMovable(mark) && (mark.choice?.drawn || keyOf(mark) === this.#selected);
  }

  /** @param {HTMLElement} target */
  #markAt(target) {
    const key = target.closest(".outline")?.getAttribute("data-mark");
    return this.#marks.find((mark) => keyOf(mark) === key);
  }

  /** @param {Mark} mark @param {Event} click */
  #click(mark, click) {
    const outline = /** @type {HTMLElement} */ (click.currentTarget);
    if (!this.#hands) this.#lens.zoomTo(mark.box);
    this.select(mark);
    this.#hands?.open(mark, outline);
  }

  /** Takes a step, and leaves the keyboard on the mark that it leads to. @param {Place | undefined} place @param {() => void} [step] */
  #then(place, step) {
    const had = this.#frame.matches(":focus-within");
    step?.();
    this.select(place);
    if (had) /** @type {HTMLElement | null} */ (this.#frame.querySelector(".selected"))?.focus();
  }
}

/** The one box that is being drawn, moved or resized, with the pointer or with keys. */

import { h } from "../dom.js";
import { ARROWS, clamp, drag } from "./lens.js";

/**
 * @import {Box} from "../types.js"
 * @import {Lens} from "./lens.js"
 * @import {Mark} from "./marks.js"
 * @typedef {"face" | "box"} Tool
 * @typedef {{add: (tool: Tool, box: Box) => void, move: (mark: Mark, box: Box) => void, draw: () => void}} Owner
 */

const LEAST_SIDE = 4;
const KEY_STEP = 8;
const KEYS = "Arrow keys move the box, and size it with Shift. Enter is done, and Escape drops it.";
const HELP = { face: "Click the face, or drag a box around it.", box: "Drag a box over what is to be covered." };

export class Sketch {
  /** @type {Tool | null} What a new box is for. */
  tool = null;
  /** @type {Mark | null} Or the mark whose box it is. */
  mark = null;
  /** @type {Box | null} */
  #box = null;
  /** The size of a box that is placed and not drawn. */
  #size = [0, 0];
  #byKeys = false;
  #lens;
  #owner;

  /** @param {Lens} lens @param {Owner} owner */
  constructor(lens, owner) {
    this.#lens = lens;
    this.#owner = owner;
  }

  get active() {
    return Boolean(this.tool || this.mark);
  }

  /** @param {Tool} tool @param {boolean} byKeys @param {number[]} [size] */
  startNew(tool, byKeys, size = [0, 0].fill(this.#lens.room[1] / this.#lens.scale / 6)) {
    [this.tool, this.mark, this.#size, this.#byKeys] = [tool, null, size, byKeys];
    this.#show(byKeys ? this.#around(this.#lens.centre) : null);
  }

  /** @param {Mark} mark */
  startMoving(mark) {
    [this.tool, this.mark, this.#byKeys] = [null, mark, true];
    this.#show(mark.box);
  }

  stop() {
    this.tool = this.mark = null;
    this.#show(null);
  }

  /** A box that is on the screen counts, also when the user simply goes on to something else. */
  finish() {
    const [tool, mark, box] = [this.tool, this.mark, this.#box];
    if (!box) return;
    this.stop();
    if (tool) this.#owner.add(tool, box);
    else if (mark && `${box}` !== `${mark.box}`) this.#owner.move(mark, box);
  }

  /** Draws a new box. @param {PointerEvent} down */
  press(down) {
    const start = this.#lens.pointAt(down);
    this.#follow(down, (point) => this.#between(start, point), this.#around(start));
  }

  /** Moves a mark's box, or one of its corners. @param {PointerEvent} down @param {Mark} mark @param {string} [corner] such as "01" */
  grab(down, mark, corner) {
    const [start, box] = [this.#lens.pointAt(down), this.#box ?? mark.box];
    const at = (/** @type {number} */ axis, /** @type {boolean} */ far) => box[axis] + (far ? box[axis + 2] : 0);
    this.#follow(down, (point) => {
      this.mark = mark;
      const by = point.map((now, axis) => now - start[axis]);
      if (!corner) return this.#moved(box, by);
      return this.#between(
        by.map((_, axis) => at(axis, corner[axis] === "0")),
        by.map((step, axis) => at(axis, corner[axis] === "1") + step),
      );
    });
  }

  /** @param {KeyboardEvent} event @returns {boolean} whether the key was for the box */
  key({ key, shiftKey }) {
    const by = ARROWS[key]?.map((direction) => direction * Math.max(1, KEY_STEP / this.#lens.scale));
    if (by) {
      const box = this.#box ?? this.#around(this.#lens.centre);
      const corner = by.map((step, axis) => box[axis] + Math.max(LEAST_SIDE, box[axis + 2] + step));
      const next = shiftKey ? this.#between(box, corner) : this.#moved(box, by);
      this.#byKeys = true;
      this.#lens.reveal(next);
      this.#show(next);
    } else if (key === "Enter") this.finish();
    else if (key === "Escape") this.stop();
    else return false;
    return true;
  }

  /** @param {(box: Box) => string} place @param {Node[]} corners */
  outline(place, corners) {
    return this.#box && h("div.outline.draft", { style: place(this.#box) }, this.mark && corners);
  }

  get help() {
    if (this.tool) return this.#byKeys ? KEYS : `${HELP[this.tool]} Escape stops.`;
    return this.mark && this.#byKeys && `Drag the box or a corner. ${KEYS}`;
  }

  /** @param {Box | null} box */
  #show(box) {
    this.#box = box;
    this.#owner.draw();
  }

  /** @param {PointerEvent} down @param {(point: number[]) => Box} boxAt @param {Box} [onClick] */
  #follow(down, boxAt, onClick) {
    /** @param {PointerEvent} event */
    const onMove = (event) => {
      this.#byKeys = false;
      this.#show(boxAt(this.#lens.pointAt(event)));
    };
    drag(down, onMove, (end) => {
      if (end === "cancelled") return this.stop();
      if (end === "clicked" && onClick) this.#box = onClick;
      this.finish();
    });
  }

  /** The part of the photo between two corners, which is never empty. @param {number[]} from @param {number[]} to @returns {Box} */
  #between(from, to) {
    const [[x, width], [y, height]] = this.#lens.size.map((most, axis) => {
      const [low, high] = [from[axis], to[axis]].map((at) => Math.round(clamp(at, 0, most))).sort((a, b) => a - b);
      const side = Math.min(Math.max(high - low, LEAST_SIDE), most);
      return [Math.min(low, most - side), side];
    });
    return [x, y, width, height];
  }

  /** It stops at the photo's edge, or as far over it as it was. @param {Box} box @param {number[]} by @returns {Box} */
  #moved([x, y, ...size], by) {
    const [left, top] = [x, y].map((at, axis) =>
      Math.round(clamp(at + by[axis], Math.min(at, 0), Math.max(at, this.#lens.size[axis] - size[axis]))),
    );
    return [left, top, ...size];
  }

  /** @param {number[]} point */
  #around(point) {
    const [from, to] = [-0.5, 0.5].map((share) => point.map((at, axis) => at + share * this.#size[axis]));
    return this.#between(from, to);
  }
}

// Marking a missed face on the original, by pointer or by keyboard. Boxes here are in fractions of the picture.

import { byId } from "./dom.js";

const SMALLEST = 0.01;
const STEP = 0.02;
/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-STEP, 0], ArrowRight: [STEP, 0], ArrowUp: [0, -STEP], ArrowDown: [0, STEP] };

/** @type {(value: number, low?: number, high?: number) => number} */
const clamp = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);

/**
 * @param {HTMLElement} element
 * @param {number[]} box
 */
export function placeBox(element, box) {
  const [left, top, width, height] = box.map((fraction) => `${fraction * 100}%`);
  Object.assign(element.style, { left, top, width, height });
  return element;
}

/** @param {(box: number[]) => void} add */
export function onNewBox(add) {
  const [canvas, draft] = [byId("canvas"), byId("draft")];
  let box = [0, 0, 0, 0];

  /** @param {number[]} next */
  function show(next) {
    box = next;
    placeBox(draft, box).hidden = false;
  }

  function finish() {
    draft.hidden = true;
    if (Math.min(box[2], box[3]) >= SMALLEST) add(box);
  }

  /** @param {PointerEvent} event */
  function pointOf({ clientX, clientY }) {
    const { x, y, width, height } = canvas.getBoundingClientRect();
    return [clamp((clientX - x) / width), clamp((clientY - y) / height)];
  }

  canvas.onpointerdown = (down) => {
    if (down.button) return;
    const [x0, y0] = pointOf(down);
    box = [x0, y0, 0, 0];
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (move) => {
      const [x, y] = pointOf(move);
      show([Math.min(x, x0), Math.min(y, y0), Math.abs(x - x0), Math.abs(y - y0)]);
    };
  };
  canvas.onlostpointercapture = () => {
    canvas.onpointermove = null;
    finish();
  };

  byId("add").onclick = () => {
    show([0.4, 0.4, 0.2, 0.2]);
    draft.focus();
  };
  draft.onclick = () => {
    finish();
    byId("add").focus();
  };
  draft.onblur = () => {
    draft.hidden = true;
  };
  draft.onkeydown = (event) => {
    if (event.key === "Escape") byId("add").focus();
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const [[dx, dy], [x, y, width, height]] = [ARROWS[event.key], box];
    if (event.shiftKey) show([x, y, clamp(width + dx, STEP, 1 - x), clamp(height + dy, STEP, 1 - y)]);
    else show([clamp(x + dx, 0, 1 - width), clamp(y + dy, 0, 1 - height), width, height]);
  };
}

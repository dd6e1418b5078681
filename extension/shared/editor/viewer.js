/** Before and after, with zoom, an outline for each face, and a way to draw one. */

import { button, iconButton, segmented } from "../controls.js";
import { h, update } from "../dom.js";
import { icon } from "../icons.js";
import { faceName, verdictOf } from "../words.js";
import { faceMenu } from "./faces.js";
import { CHANGE_LABEL, paint, paintChange } from "./pictures.js";
import { withDrawn } from "./wish.js";

/**
 * @import {Box, Face} from "../types.js"
 * @import {Picture} from "./pictures.js"
 * @import {Editing} from "./faces.js"
 */

const VIEWS = { compare: "Before and after", change: "The change" };
const MOST_ZOOM = 16;
const LEAST_BOX = 8;
const LEAST_LABELLED = 90;
/** @type {Record<string, [number, number] | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {number} value @param {number} least @param {number} most */
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** Follows a pointer until it lifts. @param {PointerEvent} down @param {(event: PointerEvent) => void} onMove @param {() => void} [onEnd] */
function drag(down, onMove, onEnd) {
  const target = /** @type {HTMLElement} */ (down.currentTarget);
  down.stopPropagation();
  target.setPointerCapture(down.pointerId);
  target.addEventListener("pointermove", onMove);
  const end = () => {
    target.removeEventListener("pointermove", onMove);
    onEnd?.();
  };
  target.addEventListener("lostpointercapture", end, { once: true });
}

export class Viewer {
  #view = "compare";
  #split = 50;
  #zoom = 1;
  /** The point of the photo that is in the middle of the frame. */
  #centre = [0, 0];
  /** @type {Face[]} */
  #faces = [];
  /** @type {Box | null} The box that is being drawn. */
  #draft = null;
  #before;
  /** @type {Picture | null} */
  #after = null;
  /** @type {Editing | undefined} Without it, faces are only marked. */
  #editing;

  #canvases = [0, 1].map(() => /** @type {HTMLCanvasElement} */ (h("canvas")));
  #overlay = h("div.overlay");
  #tools = h("div.tools");
  #menu = h("div.menu", { popover: "auto" });
  #frame = h(
    "div.frame",
    { tabindex: 0, role: "group", "aria-label": "The photo. Arrow keys move it; plus and minus zoom." },
    this.#canvases[0],
    h("div.later", this.#canvases[1]),
    this.#overlay,
  );
  element = h("div.viewer", this.#frame, this.#tools, this.#menu);

  /** @param {Picture} before */
  constructor(before) {
    this.#before = before;
    paint(this.#canvases[0], before);
    this.#frame.style.setProperty("--ratio", String(before.width / before.height));
    this.#frame.addEventListener("pointerdown", (event) => this.#press(event));
    this.#frame.addEventListener("keydown", (event) => this.#key(event));
    this.#frame.addEventListener("wheel", (event) => this.#pinch(event), { passive: false });
    new ResizeObserver(() => this.#draw()).observe(this.#frame);
  }

  /** @param {Picture} after */
  compareWith(after) {
    this.#after = after;
    this.#setView(this.#view);
  }

  /** @param {Face[]} faces @param {Editing} [editing] */
  mark(faces, editing) {
    this.#faces = faces;
    this.#editing = editing;
    this.#draw();
  }

  /** @param {Box} box */
  zoomTo([x, y, width, height]) {
    const wanted = 0.6 * Math.min(this.#frame.clientWidth / width, this.#frame.clientHeight / height);
    this.#centre = [x + width / 2, y + height / 2];
    this.#split = 50;
    this.#zoomBy(wanted / this.#scale);
    this.#frame.scrollIntoView({ block: "nearest" });
  }

  /** Screen pixels for each of the photo's. */
  get #scale() {
    const { width, height } = this.#before;
    return this.#zoom * Math.min(this.#frame.clientWidth / width, this.#frame.clientHeight / height);
  }

  /** @param {string} view */
  #setView(view) {
    this.#view = view;
    if (this.#after && view === "change") paintChange(this.#canvases[1], this.#before, this.#after);
    else if (this.#after) paint(this.#canvases[1], this.#after);
    this.#draw();
  }

  /** @param {number} factor */
  #zoomBy(factor) {
    this.#zoom = clamp(this.#zoom * factor, 1, MOST_ZOOM);
    this.#draw();
  }

  /** @param {number} split */
  #slide(split) {
    this.#split = clamp(split, 0, 100);
    this.#draw();
  }

  /** @param {Box | null} box */
  #setDraft(box) {
    this.#draft = box;
    this.#draw();
  }

  /** The part of the photo between two corners. @param {number[]} from @param {number[]} to @returns {Box} */
  #boxBetween(from, to) {
    const [[left, right], [top, bottom]] = [this.#before.width, this.#before.height].map((most, axis) =>
      [from[axis], to[axis]].map((value) => Math.round(clamp(value, 0, most))).sort((a, b) => a - b),
    );
    return [left, top, right - left, bottom - top];
  }

  #startDrawing() {
    const half = this.#frame.clientHeight / this.#scale / 12;
    this.#setDraft(
      this.#boxBetween(
        this.#centre.map((at) => at - half),
        this.#centre.map((at) => at + half),
      ),
    );
    this.#frame.focus();
  }

  #finishDrawing() {
    const box = this.#draft;
    this.#setDraft(null);
    if (box && Math.min(box[2], box[3]) >= LEAST_BOX) this.#editing?.ask(withDrawn(this.#editing.wish, box));
  }

  /** @param {PointerEvent} event */
  #pointAt(event) {
    const { left, top, width, height } = this.#frame.getBoundingClientRect();
    const offsets = [event.clientX - left - width / 2, event.clientY - top - height / 2];
    return offsets.map((offset, axis) => this.#centre[axis] + offset / this.#scale);
  }

  /** @param {PointerEvent} down */
  #press(down) {
    if (down.button !== 0 || /** @type {Element} */ (down.target).closest("button")) return;
    const start = this.#pointAt(down);
    if (this.#draft) {
      const stretch = (/** @type {PointerEvent} */ event) =>
        this.#setDraft(this.#boxBetween(start, this.#pointAt(event)));
      stretch(down);
      drag(down, stretch, () => this.#finishDrawing());
    } else {
      drag(down, (event) => {
        this.#centre = this.#pointAt(event).map((now, axis) => this.#centre[axis] + start[axis] - now);
        this.#draw();
      });
    }
  }

  /** A touchpad's pinch arrives as a wheel with Ctrl held. @param {WheelEvent} event */
  #pinch(event) {
    if (!event.ctrlKey) return;
    event.preventDefault();
    this.#zoomBy(Math.exp(-clamp(event.deltaY, -30, 30) / 100));
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    if (event.target !== this.#frame || event.ctrlKey || event.metaKey || event.altKey) return;
    const step = ARROWS[event.key]?.map((direction) => (direction * 12) / this.#scale);
    if (step && this.#draft) {
      const [x, y, width, height] = this.#draft;
      const corner = event.shiftKey ? [x, y] : [x + step[0], y + step[1]];
      this.#setDraft(this.#boxBetween(corner, [x + width + step[0], y + height + step[1]]));
    } else if (step) {
      this.#centre = this.#centre.map((at, axis) => at + 4 * step[axis]);
      this.#draw();
    } else if (event.key === "Enter") this.#finishDrawing();
    else if (event.key === "Escape") this.#setDraft(null);
    else if ("+=-".includes(event.key)) this.#zoomBy(event.key === "-" ? 0.5 : 2);
    else return;
    event.preventDefault();
  }

  /** @param {Face} face @param {Event} click */
  #openMenu(face, click) {
    const outline = /** @type {HTMLElement} */ (click.currentTarget);
    this.#menu.onclick = () => {
      this.#menu.hidePopover();
      outline.focus();
    };
    this.#menu.replaceChildren(
      ...(this.#editing ? faceMenu(face, this.#editing) : []),
      button("Zoom", () => this.zoomTo(face.box), { class: "quiet" }),
    );
    this.#menu.showPopover();
    const { left, width, bottom } = outline.getBoundingClientRect();
    const { offsetWidth, offsetHeight } = this.#menu;
    this.#menu.style.left = `${clamp(left + (width - offsetWidth) / 2, 8, innerWidth - offsetWidth - 24)}px`;
    this.#menu.style.top = `${clamp(bottom + 32, 8, innerHeight - offsetHeight - 8)}px`;
    this.#menu.querySelector("button")?.focus();
  }

  #draw() {
    if (!this.#frame.clientWidth) return;
    const scale = this.#scale;
    const frame = [this.#frame.clientWidth, this.#frame.clientHeight];
    const { width, height } = this.#before;
    this.#centre = [width, height].map((side, axis) => {
      const half = Math.min(side, frame[axis] / scale) / 2;
      return clamp(this.#centre[axis], half, side - half);
    });
    /** @param {Box} box */
    const place = ([x, y, width, height]) => {
      const [left, top] = [x, y].map((at, axis) => frame[axis] / 2 + (at - this.#centre[axis]) * scale);
      return `left: ${left}px; top: ${top}px; width: ${width * scale}px; height: ${height * scale}px`;
    };
    for (const canvas of this.#canvases) canvas.style.cssText = place([0, 0, width, height]);
    const comparing = this.#after !== null && this.#view === "compare";
    this.#frame.style.setProperty("--split", `${comparing ? this.#split : this.#after ? 0 : 100}%`);
    this.#frame.classList.toggle("drawing", this.#draft !== null);
    this.#frame.classList.toggle("zoomed", this.#zoom > 1);

    const outlines = this.#faces.map((face, index) => {
      const [tone, words] = verdictOf(face);
      // A crowd's labels would hide it, so a small outline shows its number alone until it is pointed at.
      const said = [face.person, words].filter(Boolean).join(" · ");
      const label = h("span.tag", tone === "warn" && icon("alert"), String(index + 1), h("span", ` · ${said}`));
      const props = {
        class: `outline ${tone} ${face.box[2] * scale < LEAST_LABELLED ? "small" : ""}`,
        style: place(face.box),
        "aria-label": `${faceName(face, index)}: ${words}`,
        "aria-haspopup": "true",
      };
      return face.frame === 0 && button(label, (event) => this.#openMenu(face, event), props);
    });
    update(
      this.#overlay,
      comparing && this.#slider(),
      h("div.live", outlines),
      comparing && h("span.caption.left", "Before"),
      this.#after && h("span.caption.right", comparing ? "After" : CHANGE_LABEL),
      this.#draft && h("div.outline.draft", { style: place(this.#draft) }),
      h(
        "div.live",
        { role: "status" },
        this.#draft &&
          h(
            "p.caption.help",
            "Drag a box around the face. Or move this one with the arrow keys, size it with Shift, and press Enter.",
          ),
      ),
    );
    update(this.#tools, this.#toolbar());
  }

  #slider() {
    /** @param {PointerEvent} event */
    const follow = (event) => {
      const { left, width } = this.#frame.getBoundingClientRect();
      this.#slide((100 * (event.clientX - left)) / width);
    };
    /** @param {KeyboardEvent} event */
    const onkeydown = (event) => {
      const [right, down] = ARROWS[event.key] ?? [{ Home: -20, End: 20 }[event.key] ?? 0, 0];
      if (!right && !down) return;
      event.preventDefault();
      this.#slide(this.#split + 5 * (right - down));
    };
    const props = {
      role: "slider",
      tabindex: 0,
      "aria-label": "Line between before and after",
      "aria-valuenow": Math.round(this.#split),
      onpointerdown: (/** @type {PointerEvent} */ event) => drag(event, follow),
      onkeydown,
    };
    return h("div.divider", props, h("span.knob", icon("sides")));
  }

  #toolbar() {
    return [
      this.#after && segmented("View", VIEWS, this.#view, (view) => this.#setView(view)),
      h(
        "div.inline",
        iconButton("minus", "Zoom out", () => this.#zoomBy(0.5)),
        h("output.figures", { "aria-label": "Zoom" }, `${Number(this.#zoom.toFixed(1))}×`),
        iconButton("plus", "Zoom in", () => this.#zoomBy(2)),
      ),
      this.#editing &&
        (this.#draft
          ? button([icon("cross"), "Stop drawing"], () => this.#setDraft(null))
          : button([icon("box"), "Add a missed face"], () => this.#startDrawing())),
    ];
  }
}

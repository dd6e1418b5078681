/** Plays a video's result, with the boxes that stay in one place for all of it. */

import { h, keepingFocus, update } from "../../dom.js";
import { Outlines } from "./outlines.js";
import { Viewport } from "./viewport.js";

/**
 * @import {Video} from "../../types.js"
 * @import {Mark} from "../marks.js"
 * @import {Handlers} from "./outlines.js"
 */

const UNPLAYABLE = "This browser cannot play this kind of video, so look at the result in a video player.";

export class Player {
  #video = /** @type {HTMLVideoElement} */ (
    h("video", { controls: true, playsinline: true, preload: "auto", "aria-label": "The result" })
  );
  #cannotPlay = h("p.caption.help", { hidden: true }, UNPLAYABLE);
  #overlay = h("div.overlay");
  #frame = h("div.frame", { tabindex: -1 }, this.#video, this.#cannotPlay, this.#overlay);
  #tools = h("div.tools", { hidden: true });
  element = h("div.viewer.player", this.#frame, this.#tools);
  #viewport = new Viewport(this.#frame, [1, 1]);
  outlines = new Outlines(this.#frame, this.#viewport, () => this.#draw());
  /** @type {Mark[] | undefined} None where it is only played. */
  #boxes;

  constructor() {
    const [video, frame] = [this.#video, this.#frame];
    video.onerror = video.onloadeddata = () => {
      // With a codec that it lacks, a browser may play the sound alone and raise no error.
      this.#cannotPlay.hidden = !video.error && video.videoWidth > 0;
      video.hidden = !this.#cannotPlay.hidden;
      if (video.videoWidth) this.element.style.setProperty("--ratio", String(video.videoWidth / video.videoHeight));
      this.#draw();
    };
    frame.addEventListener("pointerdown", (down) => down.button === 0 && this.outlines.press(down));
    frame.addEventListener("keydown", (event) => this.outlines.key(event) && event.preventDefault());
    this.outlines.finishOnLeaving(this.element);
    new ResizeObserver(() => this.#draw()).observe(frame);
  }

  /** It goes on from where the last result was. @param {string} url */
  play(url) {
    const { currentTime } = this.#video;
    this.#video.src = url;
    if (currentTime) this.#video.currentTime = currentTime;
  }

  /** @param {number} seconds */
  seek(seconds) {
    this.#video.currentTime = seconds;
    this.#video.scrollIntoView({ block: "nearest" });
  }

  /** A face moves, so it has no outline here. @param {Mark[]} marks @param {Handlers} handlers @param {Video} video */
  mark(marks, handlers, { width, height }) {
    this.#boxes = marks.filter(({ on }) => on !== "face");
    this.#viewport.size = [width, height];
    this.outlines.set(this.#boxes, handlers);
    this.#draw();
  }

  #draw() {
    if (!this.#boxes || !this.#frame.clientWidth) return;
    const [place, { outlines }] = [this.#viewport.placer(), this];
    // Boxes count the file's pixels, which need not be square.
    const exact = this.#boxes.length > 0 || outlines.sketch.active;
    const [width, height] = this.#viewport.size;
    this.#video.style.cssText = exact ? `${place([0, 0, width, height])}; object-fit: fill` : "";
    this.#frame.classList.toggle("drawing", outlines.sketch.tool !== null);
    keepingFocus(this.#overlay, () => update(this.#overlay, outlines.render(place)));
    this.#tools.hidden = this.#video.hidden;
    update(this.#tools, outlines.toolButton("box"), h("p.hint.grow", "A box stays in its place for the whole video."));
  }
}

/** Plays a video's result. */

import { h } from "../dom.js";

const UNPLAYABLE = "This browser cannot play this kind of video, so look at the result in a video player.";

export class Player {
  #video = /** @type {HTMLVideoElement} */ (
    h("video", { controls: true, playsinline: true, "aria-label": "The result" })
  );
  #excuse = h("p.caption.help", { hidden: true }, UNPLAYABLE);
  element = h("div.viewer", h("div.frame", this.#video, this.#excuse));

  constructor() {
    this.#video.onerror = this.#video.onloadeddata = () => {
      const { videoWidth, videoHeight, error } = this.#video;
      // With a codec that it lacks, a browser may play the sound alone and raise no error.
      this.#excuse.hidden = !error && videoWidth > 0;
      this.#video.hidden = !this.#excuse.hidden;
      if (videoWidth) this.element.style.setProperty("--ratio", String(videoWidth / videoHeight));
    };
  }

  /** It goes on from where the last result was. @param {string} url */
  play(url) {
    const { currentTime } = this.#video;
    this.#video.src = url;
    this.#video.currentTime = currentTime;
  }

  /** @param {number} seconds */
  seek(seconds) {
    this.#video.currentTime = seconds;
    this.#video.scrollIntoView({ block: "nearest" });
  }
}

/** The daemon refuses at once what is past its limits, but a browser reads no answer until it has sent everything. */

import { Refusal } from "./daemon.js";
import { movieSeconds } from "./movie-header.js";

/** @typedef {{photo_bytes: number, video_bytes: number, video_seconds: number}} Limits */

/** @param {Blob} file @param {boolean} video @param {Limits} limits */
export async function refuseTooLarge(file, video, { photo_bytes, video_bytes, video_seconds }) {
  if (file.size > (video ? video_bytes : photo_bytes)) {
    const limits = `${photo_bytes / 1e6} MB for a photo, and ${video_bytes / 1e9} GB for a video`;
    throw new Refusal("too_large", `The file is too large. The limit is ${limits}.`);
  }
  if (video && (await movieSeconds(file)) > video_seconds) {
    throw new Refusal("too_large", `The video is over the limit of ${video_seconds / 3600} hours.`);
  }
}

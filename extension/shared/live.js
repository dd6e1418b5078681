/** A Live Photo is two files: a photo, and a film of the same name that lasts a few seconds. As the daemon has it. */

import { movieSeconds } from "./movie-length.js";

const LONGEST_FILM_SECONDS = 6;
const STILL = /\.(hei[cf]|jpe?g)$/i;
const FILM = /\.(mov|mp4)$/i;

/**
 * @param {{name: string, blob: Blob}[]} files
 * @returns {Promise<Map<number, number>>} The index of each film, with that of its photo.
 */
export async function filmsAmong(files) {
  const films = new Map();
  for (const [index, { name, blob }] of files.entries()) {
    if (!FILM.test(name)) continue;
    const stem = name.replace(FILM, "");
    const photo = files.findIndex((other) => STILL.test(other.name) && other.name.replace(STILL, "") === stem);
    const seconds = photo >= 0 ? await movieSeconds(blob) : 0;
    if (seconds > 0 && seconds <= LONGEST_FILM_SECONDS) films.set(index, photo);
  }
  return films;
}

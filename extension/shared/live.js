/** A Live Photo is two files: a photo, and a film of the same name that lasts a few seconds. As the daemon has it. */

const LONGEST_FILM_SECONDS = 6;
const MOST_BOXES = 32;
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
    if (photo >= 0 && (await isShort(blob).catch(() => false))) films.set(index, photo);
  }
  return films;
}

/** By the movie header, which needs no decoder. @param {Blob} film */
async function isShort(film) {
  const header = await bytesOf(await inside(await inside(film, "moov"), "mvhd"), 32);
  const [scale, length] = header.getUint8(0)
    ? [header.getUint32(20), Number(header.getBigUint64(24))]
    : [header.getUint32(12), header.getUint32(16)];
  return length > 0 && length <= LONGEST_FILM_SECONDS * scale;
}

/** What follows the head of the first box of this name. @param {Blob} boxes @param {string} name */
async function inside(boxes, name) {
  for (let count = 0, start = 0; count < MOST_BOXES; count++) {
    const head = await bytesOf(boxes.slice(start), 16);
    const long = head.getUint32(0) === 1;
    if (new TextDecoder().decode(head.buffer.slice(4, 8)) === name) return boxes.slice(start + (long ? 16 : 8));
    start += long ? Number(head.getBigUint64(8)) : head.getUint32(0);
  }
  return new Blob();
}

/** @param {Blob} blob @param {number} count */
const bytesOf = async (blob, count) => new DataView(await blob.slice(0, count).arrayBuffer());

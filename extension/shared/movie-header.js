/** Reads the header of an MP4 or MOV, which needs no decoder. The daemon's files/movie_header.py does the same. */

const MOST_BOXES = 32;
const UNKNOWN = [2 ** 32 - 1, 2 ** 64];
/** The header of a Live Photo's film is far smaller than this. */
const HEADER_BYTES_READ = 1_000_000;
/** The key's name, and then the first text value that is a UUID. */
const IDENTIFIER = /com\.apple\.quicktime\.content\.identifier.*?ilst.*?data.{8}([\da-f-]{36})/is;

/** Apple's content identifier, which a Live Photo's film shares with its photo. @param {Blob} movie */
export const filmIdentifier = (movie) =>
  inside(movie, "moov")
    .then((header) => bytesOf(header, HEADER_BYTES_READ))
    .then((bytes) => new TextDecoder("latin1").decode(bytes).match(IDENTIFIER)?.[1].toUpperCase())
    .catch(() => undefined);

/** Gives 0 if the header has no length. @param {Blob} movie */
export const movieSeconds = (movie) => readSeconds(movie).catch(() => 0);

/** @param {Blob} movie */
async function readSeconds(movie) {
  const header = await bytesOf(await inside(await inside(movie, "moov"), "mvhd"), 32);
  const [scale, length] = header.getUint8(0)
    ? [header.getUint32(20), Number(header.getBigUint64(24))]
    : [header.getUint32(12), header.getUint32(16)];
  return scale && !UNKNOWN.includes(length) ? length / scale : 0;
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

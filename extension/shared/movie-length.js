/** How long an MP4 or one of its kin says that it is, which needs no decoder. As the daemon has it. */

const MOST_BOXES = 32;
const UNKNOWN = [2 ** 32 - 1, 2 ** 64];

/** 0 if it does not say. @param {Blob} movie */
export const movieSeconds = (movie) => read(movie).catch(() => 0);

/** @param {Blob} movie */
async function read(movie) {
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

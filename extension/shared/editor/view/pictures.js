/** Turns files into something that the viewer can show. */

import { h } from "../../dom.js";

/** @import {Box} from "../../types.js" */

/** @typedef {{bitmap: ImageBitmap, blob: Blob, width: number, height: number}} Picture the size is the photo's own, upright */

const LONGEST = 4096;
const GAIN = 8;
const PORTRAIT = 560;
/** A portrait or a thumbnail is this much wider than its box, so that the whole head shows. */
const HEAD_ROOM = 1.3;

/**
 * @param {Blob} file
 * @param {(size: number) => Promise<Response>} preview asks the daemon for it, since a browser cannot show HEIC or TIFF
 * @returns {Promise<Picture>}
 */
export async function pictureOf(file, preview) {
  // A preview is compressed again, which would show as part of the change. These two every browser turns upright.
  const own = /^image\/(jpeg|png)$/.test(file.type) && (await createImageBitmap(file).catch(() => null));
  return own ? { bitmap: own, blob: file, width: own.width, height: own.height } : previewed(preview);
}

/** @param {(size: number) => Promise<Response>} preview @returns {Promise<Picture>} */
export async function previewed(preview) {
  const response = await preview(LONGEST);
  const blob = await response.blob();
  return {
    blob,
    bitmap: await createImageBitmap(blob),
    width: Number(response.headers.get("Photoveil-Width")),
    height: Number(response.headers.get("Photoveil-Height")),
  };
}

/** @param {HTMLCanvasElement} canvas @param {Picture} picture */
export function paint(canvas, { bitmap, width, height }) {
  const scale = Math.min(1, LONGEST / Math.max(width, height));
  canvas.width = Math.ceil(width * scale);
  canvas.height = Math.ceil(height * scale);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  return context;
}

/** A square around the face, as far as the photo reaches. @param {Picture} picture @param {Box} box @param {string} label */
export function portrait({ bitmap, width, height }, box, label) {
  const [x, y, wide, tall] = box;
  const canvas = /** @type {HTMLCanvasElement} */ (
    h("canvas", { key: `${label} ${box}`, role: "img", "aria-label": label })
  );
  const side = Math.min(HEAD_ROOM * Math.max(wide, tall), width, height);
  const left = Math.min(Math.max(0, x + (wide - side) / 2), width - side);
  const top = Math.min(Math.max(0, y + (tall - side) / 2), height - side);
  const scale = bitmap.width / width;
  canvas.width = canvas.height = PORTRAIT;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, left * scale, top * scale, side * scale, side * scale, 0, 0, PORTRAIT, PORTRAIT);
  return canvas;
}

/** What makes a square element, with the photo as its background, show this box. @param {Picture} picture @param {Box} box */
export function thumbnailStyle({ width, height }, [x, y, wide, tall]) {
  const share = (/** @type {number} */ pixels) => `calc(var(--side) * ${pixels / (HEAD_ROOM * Math.max(wide, tall))})`;
  const [left, top] = [x + wide / 2, y + tall / 2].map((middle) => `calc(var(--side) / 2 - ${share(middle)})`);
  return `background-size: ${share(width)} ${share(height)}; background-position: ${left} ${top}`;
}

/** Grey where nothing changed. @param {HTMLCanvasElement} canvas @param {Picture} before @param {Picture} after */
export function paintChange(canvas, before, after) {
  const old = paint(canvas, before).getImageData(0, 0, canvas.width, canvas.height).data;
  const context = paint(canvas, { ...before, bitmap: after.bitmap });
  const image = context.getImageData(0, 0, canvas.width, canvas.height);
  const { data } = image;
  for (let i = 0; i < data.length; i++) data[i] = i % 4 === 3 ? 255 : 128 + GAIN * (data[i] - old[i]);
  context.putImageData(image, 0, 0);
}

export const CHANGE_LABEL = `The change, ${GAIN} times stronger`;

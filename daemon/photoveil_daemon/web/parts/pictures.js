/** Turns files into something that the viewer can show. */

import { send } from "../api.js";

/** @typedef {{bitmap: ImageBitmap, width: number, height: number}} Picture the size is the photo's own, upright */

const LONGEST = 4096;
const GAIN = 8;

/** @param {Blob} file @param {AbortSignal} signal @returns {Promise<Picture>} */
export async function pictureOf(file, signal) {
  // A preview is compressed again, which would show as part of the change. These two every browser turns upright.
  const own = /^image\/(jpeg|png)$/.test(file.type) && (await createImageBitmap(file).catch(() => null));
  if (own) return { bitmap: own, width: own.width, height: own.height };
  const response = await send("POST", "/preview", { body: file, query: { size: LONGEST }, signal });
  return {
    bitmap: await createImageBitmap(await response.blob()),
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

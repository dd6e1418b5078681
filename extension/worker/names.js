// The name under which the page gets a photo or a video.

/** The first suffix of each type is the usual one. @type {Record<string, string[]>} */
const SUFFIXES = {
  "image/jpeg": ["jpg", "jpeg", "jpe", "jfif"],
  "image/tiff": ["tif", "tiff"],
  "image/heic": ["heic", "heif", "hif"],
  "image/heif": ["heic", "heif", "hif"],
};

/**
 * @param {{name: string, blob: Blob, video: boolean}} original
 * @param {Blob | undefined} result
 * @param {number | undefined} neutral The number in its neutral name, where the user wants those.
 */
export function outgoingName({ name, blob, video }, result, neutral) {
  const [, stem, suffix = ""] = name.match(/^(.*?)(\.[a-z\d]{2,5})?$/is) ?? [];
  const base = neutral ? `${video ? "video" : "photo"}-${neutral}` : stem;
  if (!result || video) return base + suffix; // A video keeps its container format.
  const fitting = SUFFIXES[result.type] ?? [result.type.replace("image/", "")];
  const converted = blob.type.startsWith("image/") && !fitting.includes(suffix.slice(1).toLowerCase());
  return neutral || converted ? `${base}.${fitting[0]}` : name;
}

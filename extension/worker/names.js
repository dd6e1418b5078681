// The name under which the page gets a photo.

/** The first of each is the usual one. @type {Record<string, string[]>} */
const SUFFIXES = {
  "image/jpeg": ["jpg", "jpeg", "jpe", "jfif"],
  "image/tiff": ["tif", "tiff"],
  "image/heic": ["heic", "heif", "hif"],
  "image/heif": ["heic", "heif", "hif"],
};

/**
 * @param {string} name
 * @param {Blob} original
 * @param {Blob | undefined} result
 * @param {number | undefined} neutral The number in its neutral name, where the user wants those.
 */
export function outgoingName(name, original, result, neutral) {
  const [, stem, suffix = ""] = name.match(/^(.*?)(\.[a-z\d]{2,5})?$/is) ?? [];
  const base = neutral ? `photo-${neutral}` : stem;
  if (!result) return base + suffix;
  const fitting = SUFFIXES[result.type] ?? [result.type.replace("image/", "")];
  const converted = original.type.startsWith("image/") && !fitting.includes(suffix.slice(1).toLowerCase());
  return neutral || converted ? `${base}.${fitting[0]}` : name;
}

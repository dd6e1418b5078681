// Trades photos for protected ones with the worker. Call it only for files that the user really picked.

const WORKER_ATTEMPTS = 3;
/** The page's scripts ran before ours, so their listeners come first. */
const startedLate = window === top && document.readyState !== "loading" && location.protocol !== "about:";

/**
 * @param {UploadRequest} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<UploadAnswer[] | null>}
 */
function askWorker(request, signal, attempts = WORKER_ATTEMPTS) {
  return new Promise((resolve) => {
    if (!chrome.runtime?.id || !attempts || signal?.aborted) return resolve(null);
    const port = chrome.runtime.connect({ name: "upload" });
    const end = (/** @type {UploadAnswer[] | null} */ answers) => {
      port.disconnect();
      resolve(answers);
    };
    signal?.addEventListener("abort", () => end(null));
    port.onMessage.addListener(({ answers }) => end(answers));
    // The browser may stop the worker. The originals are still here, so the next one starts over.
    port.onDisconnect.addListener(() => resolve(askWorker(request, signal, attempts - 1)));
    port.postMessage(request);
  });
}

/** @param {Notice} notice */
function notify(notice) {
  askWorker({ photos: [], notices: [notice] });
}

/**
 * @param {File[]} files
 * @param {AbortSignal} [signal]
 * @returns {Promise<File[] | null>} The same files in the same order, each photo replaced. Null when cancelled.
 */
async function protect(files, signal) {
  const kinds = await Promise.all(files.map(kindOf));
  const photos = files.filter((_, index) => kinds[index] === "photo");
  /** @type {Notice[]} */
  const notices = kinds.includes("video") ? ["video"] : [];
  if (!photos.length) {
    notices.forEach(notify);
    return signal?.aborted ? null : files;
  }
  if (startedLate) notices.push("late");
  const answers = await askWorker({ photos: photos.map((blob) => ({ blob, name: blob.name })), notices }, signal);
  if (!answers) return null;
  return files.map((file) => {
    if (!photos.includes(file)) return file;
    const { blob = file, name } = answers[photos.indexOf(file)];
    return new File([blob], name, { type: blob.type }); // dated now
  });
}

/**
 * Protects a parcel's files, and the images that are written into its HTML.
 * @param {Parcel} parcel
 * @param {AbortSignal} [signal]
 * @returns {Promise<Parcel | null>}
 */
async function protectParcel({ files, paths, strings }, signal) {
  const uris = embeddedUris(strings);
  const embedded = uris.map(fileFromUri);
  const safe = await protect([...files, ...embedded], signal);
  if (!safe) return null;
  const safeFiles = safe.splice(0, files.length);
  const safeUris = new Map();
  for (const [index, file] of safe.entries()) {
    if (file !== embedded[index]) safeUris.set(uris[index], await uriFromFile(file));
  }
  return {
    files: safeFiles,
    paths: paths.map((path, index) => path.replace(/[^/]+$/, () => safeFiles[index].name)),
    strings: strings
      .filter((string) => !isRtfWithPicture(string))
      .map(([type, text]) => [type, text.replace(DATA_URI, (uri) => safeUris.get(uri) ?? uri)]),
  };
}

const DATA_URI = /data:[\w/.+=;-]*;base64,[a-z\d+/\r\n]+={0,2}/gi;

/** Plain text is left alone: who pastes a data: URI as text means those very characters.
 * @param {Parcel["strings"]} strings */
function embeddedUris(strings) {
  return [...new Set(strings.flatMap(([type, text]) => (type === "text/plain" ? [] : (text.match(DATA_URI) ?? []))))];
}

/** Editors dig the pictures out of a word processor's RTF. The same text comes as HTML too.
 * @param {Parcel["strings"][number]} string */
function isRtfWithPicture([type, text]) {
  return type.endsWith("/rtf") && text.includes("\\pict");
}

/** @param {string} uri */
function fileFromUri(uri) {
  const [header, base64] = uri.split(",");
  return new File([Uint8Array.fromBase64(base64)], "pasted image", { type: header.split(/[:;]/)[1] });
}

/**
 * @param {Blob} file
 * @returns {Promise<string>}
 */
function uriFromFile(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

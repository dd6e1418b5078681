// Drop, paste and clipboard.read(). The real event is swallowed, and acted out again with protected files.

/** Marks a drag of one of this page's own images, which is no upload. */
const OWN_DRAG = `application/x-photoveil-${Math.random().toString(36).slice(2)}`;
const BUBBLING = { bubbles: true, cancelable: true, composed: true };
const UNSAFE_IN_PASTE = ["base", "form", "link", "math", "meta", "noscript", "style", "svg", "template", "title"];

/** @param {DragEvent} event */
function markOwnDrag({ dataTransfer, isTrusted }) {
  if (isTrusted && isOn() && dataTransfer?.types.includes("Files")) dataTransfer.setData(OWN_DRAG, "1");
}

/**
 * @param {FileSystemEntry} entry
 * @param {string} path
 * @returns {Promise<[File, string][]>}
 */
async function walk(entry, path) {
  if (entry.isFile) {
    const file = await new Promise((...settle) => /** @type {FileSystemFileEntry} */ (entry).file(...settle));
    return [[file, path]];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const children = await new Promise((...settle) => reader.readEntries(...settle));
    if (!children.length) return found.length ? found : [[new File([], ""), `${path}/`]];
    found.push(...(await Promise.all(children.map((child) => walk(child, `${path}/${child.name}`)))).flat());
  }
}

/**
 * Null when the transfer can hold no photo. All is read before the first await, as the event's end empties it.
 * @param {DataTransfer} transfer
 * @returns {Promise<Parcel> | null}
 */
function unpack(transfer) {
  /** @type {Parcel["strings"]} */
  const strings = transfer.types
    .filter((type) => type !== "Files" && type !== "application/x-moz-file")
    .map((type) => [type, transfer.getData(type)]);
  /** @type {(Promise<[File, string][]> | [File, string][])[]} */
  const found = [...transfer.items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? walk(entry, entry.name) : file ? [[file, file.name]] : [];
  });
  if (!transfer.files.length && !embeddedUris(strings).length && !strings.some(isRtfWithPicture)) return null;
  return Promise.all(found).then((lists) => {
    const pairs = lists.flat();
    return { files: pairs.map(([file]) => file), paths: pairs.map(([, path]) => path), strings };
  });
}

/**
 * @param {Event} event
 * @param {DataTransfer | null} transfer
 * @param {(root: ShadowRoot) => Element | null} step Finds the target inside a closed shadow root.
 * @param {(target: Element, parcel: Parcel | null) => Promise<void>} replay
 */
function intercept(event, transfer, step, replay) {
  if (!event.isTrusted || !transfer || transfer.types.includes(OWN_DRAG) || !isOn()) return;
  const unpacked = unpack(transfer);
  if (!unpacked) return;
  swallow(event);
  const node = /** @type {Node} */ (event.composedPath()[0]);
  const element = node.nodeType === Node.ELEMENT_NODE ? /** @type {Element} */ (node) : node.parentElement;
  const target = innermost(element ?? document.documentElement, step);
  const delivered = unpacked
    .then(protectParcel)
    .catch(() => {
      notify("unreadable");
      return null;
    })
    .then((parcel) => replay(target, parcel).then(() => Boolean(parcel)));
  holdFormOf(target, delivered);
}

/**
 * What the browser would have inserted, had the event been real.
 * @param {Element} target
 * @param {Parcel} parcel
 * @param {InputEventInit} init
 */
async function insert(target, { files, strings }, init) {
  const rich = /** @type {HTMLElement} */ (target).isContentEditable;
  if (!rich && !target.matches("input:read-write, textarea:read-write")) return;
  if (!target.dispatchEvent(new InputEvent("beforeinput", { ...init, ...BUBBLING }))) return;
  const { "text/html": html, "text/plain": text } = Object.fromEntries(strings);
  const images = files.filter((file) => file.type.startsWith("image/"));
  if (rich && images.length && !(html && text)) {
    for (const image of images) document.execCommand("insertImage", false, await uriFromFile(image));
  } else if (rich && html) {
    // A real paste is sanitised by the browser. insertHTML is not.
    const inert = document.implementation.createHTMLDocument().body;
    inert.setHTML(html, { sanitizer: { removeElements: UNSAFE_IN_PASTE } });
    document.execCommand("insertHTML", false, inert.innerHTML);
  } else if (text) {
    document.execCommand("insertText", false, text);
  }
}

/** @param {DragEvent} event */
function onDrop(event) {
  const { clientX, clientY, screenX, screenY, altKey, ctrlKey, metaKey, shiftKey } = event;
  const underPointer = (/** @type {DocumentOrShadowRoot} */ root) => root.elementFromPoint(clientX, clientY);
  intercept(event, event.dataTransfer, underPointer, async (first, parcel) => {
    // A "drop here" overlay may be gone by now.
    const target = first.isConnected ? first : innermost(underPointer(document) ?? document.body, underPointer);
    const dataTransfer = parcel ? handOver(parcel, "transfer").dataTransfer : new DataTransfer();
    const init = { ...BUBBLING, clientX, clientY, screenX, screenY, altKey, ctrlKey, metaKey, shiftKey, dataTransfer };
    if (!target.dispatchEvent(new DragEvent(parcel ? "drop" : "dragleave", init)) || !parcel) return;
    if (isFileInput(target)) {
      if (target.webkitdirectory) handOver(parcel, "label");
      const files = parcel.files.filter((file) => file.name);
      if (!target.disabled) fill(target, target.multiple || target.webkitdirectory ? files : files.slice(0, 1));
    } else if (target.matches(":read-write")) {
      const caret = document.caretPositionFromPoint(clientX, clientY);
      /** @type {HTMLElement} */ (target).focus();
      if (caret && !("value" in target)) getSelection()?.collapse(caret.offsetNode, caret.offset);
      await insert(target, parcel, { inputType: "insertFromDrop", dataTransfer });
    }
  });
}

/** @param {ClipboardEvent} event */
function onPaste(event) {
  const focusedIn = (/** @type {DocumentOrShadowRoot} */ root) => root.activeElement;
  const focused = /** @type {HTMLElement} */ (innermost(document.activeElement ?? document.documentElement, focusedIn));
  intercept(event, event.clipboardData, focusedIn, async (first, parcel) => {
    if (!parcel) return;
    focused.focus({ preventScroll: true }); // the user may have clicked elsewhere since
    const target = first.isConnected ? first : focused;
    const { paste, dataTransfer } = handOver(parcel, "transfer");
    if (target.dispatchEvent(paste)) await insert(focused, parcel, { inputType: "insertFromPaste", dataTransfer });
  });
}

/** Answers clipboard.read() by filling the page's carrier input with one file for each type.
 * @param {HTMLInputElement} carrier */
async function readClipboard(carrier) {
  // With the permission a page can write and read the clipboard unattended, and so could run the daemon at will.
  const attended = navigator.userActivation.isActive;
  const [item] = await navigator.clipboard.read();
  /** @type {Parcel} */
  const parcel = { files: [], paths: [], strings: [] };
  for (const type of item?.types ?? []) {
    if (!attended && type !== "text/plain") continue;
    const blob = await item.getType(type);
    if (type.startsWith("text/")) parcel.strings.push([type, await blob.text()]);
    else parcel.files.push(new File([blob], "pasted image", { type }));
  }
  const safe = await protectParcel(parcel);
  if (!safe) return cancelPick(carrier);
  fill(carrier, [...safe.strings.map(([type, text]) => new File([text], "pasted text", { type })), ...safe.files]);
}

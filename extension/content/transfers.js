// Handles drop, paste and clipboard.read(). The real event is cancelled, and replayed with protected files.

/** Marks a drag of one of this page's own images, which is no upload. */
const OWN_DRAG = `application/x-photoveil-${Math.random().toString(36).slice(2)}`;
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
 * @param {DataTransfer} transfer
 * @returns {Payload["strings"]}
 */
function stringsOf(transfer) {
  return transfer.types
    .filter((type) => type !== "Files" && type !== "application/x-moz-file")
    .map((type) => [type, transfer.getData(type)]);
}

/**
 * Everything is read before the first await, since the transfer is emptied when the event ends.
 * @param {DataTransfer} transfer
 * @returns {Promise<Payload>}
 */
async function unpack(transfer) {
  const strings = stringsOf(transfer);
  /** @type {(Promise<[File, string][]> | [File, string][])[]} */
  const found = [...transfer.items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? walk(entry, entry.name) : file ? [[file, file.name]] : [];
  });
  const pairs = (await Promise.all(found)).flat();
  return { files: pairs.map(([file]) => file), paths: pairs.map(([, path]) => path), strings };
}

/**
 * Cancels the event and returns true if it may hold a photo, or must be queued behind one.
 * @param {Event} event
 * @param {DataTransfer | null} transfer
 * @returns {transfer is DataTransfer}
 */
function intercept(event, transfer) {
  if (!event.isTrusted || !transfer || transfer.types.includes(OWN_DRAG)) return false;
  if (!wait && !(isOn() && (transfer.files.length || hasPictures(stringsOf(transfer))))) return false;
  swallow(event);
  return true;
}

/**
 * Inserts what the browser would have inserted for a real event.
 * @param {Payload} payload
 * @param {InputEventInit} init
 */
async function insert({ files, strings }, init) {
  const editor = editorOf(focusedElement());
  const { "text/html": html, "text/plain": text } = Object.fromEntries(strings);
  if (!editor || !fireBeforeInput(isPlainField(editor) ? { inputType: init.inputType, data: text } : init)) return;
  const rich = editor.isContentEditable && editor.contentEditable !== "plaintext-only";
  const images = files.filter((file) => file.type.startsWith("image/"));
  if (rich && images.length && !(html && text)) {
    for (const image of images) runCommand("insertImage", await uriFromFile(image));
  } else if (rich && html) {
    // A real paste is sanitised by the browser. insertHTML is not.
    const inert = document.implementation.createHTMLDocument().body;
    inert.setHTML(html, { sanitizer: { removeElements: UNSAFE_IN_PASTE } });
    runCommand("insertHTML", inert.innerHTML);
  } else if (text) {
    runCommand("insertText", text);
  }
}

/** @param {DragEvent} event */
function onDrop(event) {
  if (!intercept(event, event.dataTransfer)) return;
  const { screenX, screenY, altKey, ctrlKey, metaKey, shiftKey } = event;
  const init = { ...BUBBLING, screenX, screenY, altKey, ctrlKey, metaKey, shiftKey };
  const place = new Place(elementAt(event), event);
  deliver({
    payload: unpack(event.dataTransfer),
    locate: () => place,
    async give(target, payload) {
      const [{ dataTransfer }, point] = [rebuildInPage(payload, "transfer"), place.pointIn(target)];
      if (!target.dispatchEvent(new DragEvent("drop", { ...init, ...point, dataTransfer }))) return true;
      const editor = editorOf(target);
      if (isFileInput(target) && !target.disabled) {
        if (target.webkitdirectory) rebuildInPage(payload, "label");
        const files = payload.files.filter((file) => file.name);
        fill(target, target.multiple || target.webkitdirectory ? files : files.slice(0, 1));
        return true;
      }
      if (!editor) return false;
      putCaret(editor, point);
      await insert(payload, { inputType: "insertFromDrop", dataTransfer });
      return true;
    },
    signalCancel: () =>
      place.element.dispatchEvent(new DragEvent("dragleave", { ...init, dataTransfer: new DataTransfer() })),
  });
}

/** @param {Payload} payload */
async function paste(payload) {
  const { paste, dataTransfer } = rebuildInPage(payload, "transfer");
  if (focusedElement().dispatchEvent(paste)) await insert(payload, { inputType: "insertFromPaste", dataTransfer });
}

/** @param {ClipboardEvent} event */
function onPaste(event) {
  if (!intercept(event, event.clipboardData)) return;
  const [files, strings] = [[...event.clipboardData.files], stringsOf(event.clipboardData)];
  const onlyText = !files.length || isPictureOfText(files, strings);
  const text = { files: [], paths: [], strings: strings.filter((string) => !isRtfWithPicture(string)) };
  if (onlyText && !embeddedUris(strings).length) {
    wait?.echo((typed) => typed + (Object.fromEntries(strings)["text/plain"] ?? ""));
    return wait ? enqueue(() => paste(text)) : paste(text);
  }
  /** @type {Caret} */
  let caret;
  deliver({
    payload: onlyText ? text : unpack(event.clipboardData),
    locate() {
      caret = caretNow();
      return new Place(caret.element);
    },
    async give(target, payload) {
      // The page's scripts may have moved the focus since. If so, it goes to the original field for the paste, and then
      // back.
      const since = target !== focusedElement() && caretNow();
      if (since) await moveCaretTo(target === caret.element ? caret : { element: /** @type {HTMLElement} */ (target) });
      await paste(payload);
      if (since && since.element !== document.body) await moveCaretTo(since);
      return true;
    },
  });
}

/**
 * Answers clipboard.read() by filling the page's carrier input with one file for each type.
 * @param {HTMLInputElement} carrier
 */
async function readClipboard(carrier) {
  // With the permission, a page can write and read the clipboard without the user, and so could make the daemon work at
  // will.
  const userIsActive = navigator.userActivation.isActive;
  const [item] = await navigator.clipboard.read();
  /** @type {Payload} */
  const payload = { files: [], paths: [], strings: [] };
  for (const type of item?.types ?? []) {
    if (!userIsActive && type !== "text/plain") continue;
    const blob = await item.getType(type);
    if (type.startsWith("text/")) payload.strings.push([type, await blob.text()]);
    else payload.files.push(new File([blob], "pasted image", { type }));
  }
  if (isPictureOfText(payload.files, payload.strings)) payload.files = [];
  payload.paths = payload.files.map(({ name }) => name);
  const give = async (/** @type {unknown} */ _, /** @type {Payload} */ { files, strings }) => {
    fill(carrier, [...strings.map(([type, text]) => new File([text], "pasted text", { type })), ...files]);
    return true;
  };
  if (!payload.files.length && !hasPictures(payload.strings)) give(carrier, payload);
  else deliver({ payload, locate: () => new Place(carrier), give, signalCancel: () => cancelPick(carrier) });
}

// Drop, paste and clipboard.read(). The real event is swallowed, and acted out again with protected files.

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
 * @returns {Parcel["strings"]}
 */
function stringsOf(transfer) {
  return transfer.types
    .filter((type) => type !== "Files" && type !== "application/x-moz-file")
    .map((type) => [type, transfer.getData(type)]);
}

/**
 * All is read before the first await, as the event's end empties the transfer.
 * @param {DataTransfer} transfer
 * @returns {Promise<Parcel>}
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
 * Whether the event is ours to act out: it may hold a photo, or has to wait its turn.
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
 * What the browser would have inserted, had the event been real.
 * @param {Parcel} parcel
 * @param {InputEventInit} init
 */
async function insert({ files, strings }, init) {
  const editor = editorOf(focusedElement());
  const { "text/html": html, "text/plain": text } = Object.fromEntries(strings);
  if (!editor || !announce(isPlainField(editor) ? { inputType: init.inputType, data: text } : init)) return;
  const rich = editor.isContentEditable && editor.contentEditable !== "plaintext-only";
  const images = files.filter((file) => file.type.startsWith("image/"));
  if (rich && images.length && !(html && text)) {
    for (const image of images) command("insertImage", await uriFromFile(image));
  } else if (rich && html) {
    // A real paste is sanitised by the browser. insertHTML is not.
    const inert = document.implementation.createHTMLDocument().body;
    inert.setHTML(html, { sanitizer: { removeElements: UNSAFE_IN_PASTE } });
    command("insertHTML", inert.innerHTML);
  } else if (text) {
    command("insertText", text);
  }
}

/** @param {DragEvent} event */
function onDrop(event) {
  if (!intercept(event, event.dataTransfer)) return;
  const { screenX, screenY, altKey, ctrlKey, metaKey, shiftKey } = event;
  const init = { ...BUBBLING, screenX, screenY, altKey, ctrlKey, metaKey, shiftKey };
  const place = new Place(elementAt(event), event);
  deliver({
    parcel: unpack(event.dataTransfer),
    aim: () => place,
    async give(target, parcel) {
      const [{ dataTransfer }, point] = [handOver(parcel, "transfer"), place.pointIn(target)];
      if (!target.dispatchEvent(new DragEvent("drop", { ...init, ...point, dataTransfer }))) return true;
      const editor = editorOf(target);
      if (isFileInput(target) && !target.disabled) {
        if (target.webkitdirectory) handOver(parcel, "label");
        const files = parcel.files.filter((file) => file.name);
        fill(target, target.multiple || target.webkitdirectory ? files : files.slice(0, 1));
        return true;
      }
      if (!editor) return false;
      putCaret(editor, point);
      await insert(parcel, { inputType: "insertFromDrop", dataTransfer });
      return true;
    },
    withdraw: () =>
      place.element.dispatchEvent(new DragEvent("dragleave", { ...init, dataTransfer: new DataTransfer() })),
  });
}

/** @param {Parcel} parcel */
async function paste(parcel) {
  const { paste, dataTransfer } = handOver(parcel, "transfer");
  if (focusedElement().dispatchEvent(paste)) await insert(parcel, { inputType: "insertFromPaste", dataTransfer });
}

/** @param {ClipboardEvent} event */
function onPaste(event) {
  if (!intercept(event, event.clipboardData)) return;
  const [files, strings] = [[...event.clipboardData.files], stringsOf(event.clipboardData)];
  const onlyText = !files.length || isPictureOfText(files, strings);
  const text = { files: [], paths: [], strings: strings.filter((string) => !isRtfWithPicture(string)) };
  if (onlyText && !embeddedUris(strings).length) {
    wait?.echo((typed) => typed + (Object.fromEntries(strings)["text/plain"] ?? ""));
    return wait ? inTurn(() => paste(text)) : paste(text);
  }
  /** @type {Caret} */
  let caret;
  deliver({
    parcel: onlyText ? text : unpack(event.clipboardData),
    aim() {
      caret = caretNow();
      return new Place(caret.element);
    },
    async give(target, parcel) {
      // The page's scripts may have moved the focus since. Then the paste visits its field, and leaves again.
      const since = target !== focusedElement() && caretNow();
      if (since) await moveCaretTo(target === caret.element ? caret : { element: /** @type {HTMLElement} */ (target) });
      await paste(parcel);
      if (since && since.element !== document.body) await moveCaretTo(since);
      return true;
    },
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
  if (isPictureOfText(parcel.files, parcel.strings)) parcel.files = [];
  parcel.paths = parcel.files.map(({ name }) => name);
  const give = async (/** @type {unknown} */ _, /** @type {Parcel} */ { files, strings }) => {
    fill(carrier, [...strings.map(([type, text]) => new File([text], "pasted text", { type })), ...files]);
    return true;
  };
  if (!parcel.files.length && !hasPictures(parcel.strings)) give(carrier, parcel);
  else deliver({ parcel, aim: () => new Place(carrier), give, withdraw: () => cancelPick(carrier) });
}

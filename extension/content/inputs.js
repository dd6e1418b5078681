// File inputs. The picker is opened for a private input, so the page's own never holds an original, wherever it is
// and whoever listens to it. Files that reach a page's input by another way are taken out at the first event.

/** The files come within this time after the dialog has closed. */
const PICKER_ANSWER_MS = 300;

/** Inputs that we emptied at their `input` event, whose `change` is still to come. */
const emptiedInputs = new WeakSet();
const armedClicks = new WeakSet();
/** A detached input with an open picker may otherwise be collected. @type {Set<HTMLInputElement>} */
const openPickers = new Set();
let dialogHasFocus = false;
let refocusing = false;

/**
 * @param {HTMLInputElement} input
 * @param {File[]} files
 */
function fill(input, files) {
  input.files = transferOf(files).files;
  input.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  input.dispatchEvent(new Event("change", { bubbles: true }));
}

/** @param {HTMLInputElement} input */
function cancelPick(input) {
  input.dispatchEvent(new Event("cancel", { bubbles: true }));
}

/**
 * @param {HTMLInputElement} input
 * @param {HTMLInputElement} source
 */
function takeFiles(input, source) {
  const files = [...(source.files ?? [])];
  source.value = "";
  guard(input.getRootNode()); // change, submit and reset do not leave a shadow root
  const place = new Place(input);
  deliver({
    parcel: { files, paths: files.map((file) => file.webkitRelativePath), strings: [] },
    aim: () => place,
    async give(target, parcel) {
      if (input.webkitdirectory) handOver(parcel, "label");
      if (isFileInput(target)) fill(target, parcel.files);
      return isFileInput(target);
    },
    withdraw: () => cancelPick(input),
  });
}

/** Many pages take the window's focus, with no file soon after, for a cancelled dialog. So it comes with the file.
 * @param {Event} event */
function holdFocusAfterPicker(event) {
  if (event.target !== window || !(dialogHasFocus || wait) || refocusing) return;
  dialogHasFocus = false;
  event.stopImmediatePropagation();
  const refocus = () => {
    refocusing = true;
    dispatchEvent(new FocusEvent("focus"));
    refocusing = false;
  };
  setTimeout(() => (wait ? inTurn(refocus) : refocus()), PICKER_ANSWER_MS);
}

/** @param {HTMLInputElement} input */
function pickFor(input) {
  const picker = document.createElement("input");
  for (const name of ["type", "accept", "multiple", "capture", "webkitdirectory"]) {
    const value = input.getAttribute(name);
    if (value !== null) picker.setAttribute(name, value);
  }
  openPickers.add(picker);
  dialogHasFocus = navigator.userActivation.isActive; // without it, the browser opens none
  if (dialogHasFocus) tellWorker({ type: "picking" });
  picker.onchange = picker.oncancel = () => {
    openPickers.delete(picker);
    dialogHasFocus = false;
    if (picker.files?.length) takeFiles(input, picker);
    else cancelPick(input);
  };
  picker.click();
}

/**
 * Takes the place of the click's default action: after the page's listeners, which may cancel it or set `accept`.
 * @param {Event} click
 * @param {HTMLInputElement} input
 */
function armClick(click, input) {
  if (armedClicks.has(click)) return;
  armedClicks.add(click);
  const path = click.composedPath();
  const last = click.bubbles ? path.at(-1) : input;
  const listening = new AbortController();
  for (const node of path) {
    for (const capture of [true, false]) {
      const atEnd = (/** @type {Event} */ event) => {
        if (event !== click || !(click.cancelBubble || (node === last && !capture))) return;
        if (click.defaultPrevented || !click.cancelable || input.disabled) return;
        click.preventDefault();
        pickFor(input);
      };
      node.addEventListener("click", atEnd, { capture, signal: listening.signal });
    }
  }
  setTimeout(() => listening.abort());
}

/** @param {Event} event */
function onFormEvent(event) {
  const target = /** @type {Element} */ (event.composedPath()[0]);
  if (target.nodeType !== Node.ELEMENT_NODE || isOurs(target) || !isOn()) return;
  if (event.type === "photoveil:reveal") guard(target.getRootNode());
  if (isFileInput(target)) {
    if (event.type === "click") {
      guard(target.getRootNode());
      target.addEventListener("input", onFormEvent, true); // in case the page both stops the click and removes it
      armClick(event, target);
    } else if (event.type === "photoveil:pick") {
      swallow(event);
      pickFor(target);
    } else if (event.isTrusted && (target.files?.length || emptiedInputs.delete(target))) {
      event.stopImmediatePropagation();
      if (event.type === "input") emptiedInputs.add(target);
      if (target.files?.length) takeFiles(target, target);
    }
  } else if (event.type === "submit" || event.type === "reset") {
    formEnds.set(target, performance.now());
  }
  // A closed root hides the real target. A listener added to it now still gets this event, on its way down.
  const root = !isFileInput(target) && shadowOf(target);
  if (root) guard(root);
}

/** @param {EventTarget} root */
function guard(root) {
  const types = ["click", "input", "change", "submit", "reset", "photoveil:pick", "photoveil:reveal"];
  if (root !== document) for (const type of types) root.addEventListener(type, onFormEvent, true);
}

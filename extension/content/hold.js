// Keeps the user's input from a page that is waiting for a photo, and queues whatever can be replayed later.

const POINTER_EVENTS = "pointerdown mousedown pointerup mouseup click auxclick dblclick contextmenu".split(" ");
/** With Ctrl or Cmd, these keys edit text. Every other shortcut is left to the browser. */
const EDITING_SHORTCUTS = /^([abiuyz]|Enter|Backspace|Delete|Home|End|Arrow\w+)$/i;
const NO_ACTION = /^(Shift|Control|Alt|AltGraph|Meta|OS|\w+Lock|Insert|F\d+|(Audio|Media|Browser|Launch)\w+)$/;
/** The browser reports this code for a key that an input method takes. */
const INPUT_METHOD_KEY_CODE = 229;
/** @type {Record<string, string>} */
const KEY_SIGNS = { Enter: " ⏎ ", Tab: " ⇥ " };

/** The page did not see these keys go down, so it must not see them come up. @type {Set<string>} */
const heldKeys = new Set();
/** Settles when the input method is done. @type {PromiseWithResolvers<void> | null} */
let composition = null;

/** @param {KeyboardEvent} event */
function holdKey(event) {
  if (!wait || (NO_ACTION.test(event.key) && event.key !== "F6")) return;
  const { key, code, keyCode, location, shiftKey, ctrlKey, altKey, metaKey } = event;
  event.stopImmediatePropagation();
  heldKeys.add(code);
  if (event.isComposing) return;
  if (keyCode === INPUT_METHOD_KEY_CODE || key === "Dead") return composeInEcho();
  endComposition(); // An interrupted composition sends no end event, and would keep the page waiting.
  const shortcut = !event.getModifierState("AltGraph") && (ctrlKey || metaKey || (altKey && !IS_MAC));
  if (shortcut && (!EDITING_SHORTCUTS.test(key) || (altKey && !IS_MAC))) return;
  event.preventDefault();
  if (key === "Escape") return wait.cancel();
  if (key === "F6") {
    saveCaret();
    return wait.focusCard();
  }
  const text = !shortcut && [...key].length === 1 ? key : "";
  wait.echo((typed) => (key === "Backspace" ? typed.replace(/.$/u, "") : typed + (KEY_SIGNS[key] ?? text)));
  const stroke = { key, code, keyCode, which: keyCode, location, shiftKey, ctrlKey, altKey, metaKey };
  enqueue((wait) => press(wait, stroke, text), key === "Enter" ? PAUSE_MS.mostBeforeSending : PAUSE_MS.most);
}

/**
 * Queues text that came from an input method, the emoji picker or dictation.
 * @param {string | null} text
 */
function holdText(text) {
  if (!text) return;
  wait?.echo((typed) => typed + text);
  enqueue((wait) => write(wait, text));
}

function endComposition() {
  composition?.resolve();
  composition = null;
}

function composeInEcho() {
  if (isOurs(focusedElement())) return;
  saveCaret();
  wait?.echo((typed) => typed);
  layer().echo.focus({ preventScroll: true });
}

/**
 * A click into a text field is replayed later. Any other click is dropped, and the user is told so.
 * @param {MouseEvent} event
 */
function holdPointer(event) {
  // A cancelled pointerdown would not keep the focus where it is.
  if (event.type === "pointerdown") return event.stopImmediatePropagation();
  swallow(event);
  if (event.type !== "mousedown" || event.button) return;
  const under = elementAt(event);
  const field = editorOf(under.closest("label")?.control ?? under);
  if (!field) return wait?.refuseClick();
  const place = new Place(field, event);
  enqueue((wait) => clickInto(wait, place));
  composeInEcho(); // An input method does not work while a button has the focus.
}

/**
 * Hides a move of the focus to our layer or out of the window, since some pages close their composer on a blur.
 * @param {FocusEvent} event
 */
function hideFocusChange(event) {
  const leaves = event.type === "blur" || event.type === "focusout";
  if (savedCaret && (leaves || restoringCaret || isOurs(event.composedPath()[0]))) event.stopImmediatePropagation();
}

/**
 * Lets a drag reach the page's drop zones. A drop that misses them must not open the file in place of the page.
 * @param {DragEvent} event
 */
function letDragThrough(event) {
  layer().blocksPointer = false;
  if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
}

/** @type {Record<string, (event: any) => unknown>} */
const HOLDS = {
  ...Object.fromEntries(POINTER_EVENTS.map((type) => [type, holdPointer])),
  ...Object.fromEntries(["blur", "focusout", "focus", "focusin"].map((type) => [type, hideFocusChange])),
  keydown: holdKey,
  cut: swallow,
  dragenter: letDragThrough,
  dragover: letDragThrough,
  /** @param {InputEvent} event */
  beforeinput(event) {
    event.stopImmediatePropagation();
    if (runningCommand || event.isComposing) return; // Firefox also fires this event for the edits that we replay.
    event.preventDefault();
    if (event.inputType === "insertText") holdText(event.data);
  },
  /** @param {Event} event */
  input: (event) => isOurs(event.composedPath()[0]) && event.stopImmediatePropagation(),
  /** @param {Event} event */
  compositionstart(event) {
    event.stopImmediatePropagation();
    composeInEcho();
    composition = Promise.withResolvers();
  },
  /** @param {Event} event */
  compositionupdate: (event) => composition && event.stopImmediatePropagation(),
  /** @param {CompositionEvent} event */
  compositionend(event) {
    if (!composition) return;
    event.stopImmediatePropagation();
    holdText(event.data);
    endComposition();
  },
};

/** @param {Event} event */
function hold(event) {
  // Chromium's compositionend does not count as trusted.
  if (wait && (event.isTrusted || event.type === "compositionend")) HOLDS[event.type](event);
}

/** @param {KeyboardEvent} event */
function holdRelease(event) {
  if (event.isTrusted && heldKeys.delete(event.code)) event.stopImmediatePropagation();
}

/** @param {KeyboardEvent} event */
function forgetHeldKey(event) {
  if (event.isTrusted && !wait) heldKeys.delete(event.code);
}

function listenForHolds() {
  for (const type of Object.keys(HOLDS)) addEventListener(type, hold, true);
  addEventListener("keydown", forgetHeldKey, true);
  addEventListener("keyup", holdRelease, true);
}

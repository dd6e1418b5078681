// Remembers the page's focus and selection, and restores them after the card or an input method has had the focus.

/** @typedef {{element: HTMLElement, range?: Range}} Caret */

/** @type {Caret | null} */
let savedCaret = null;
let restoringCaret = false;

const SELECTION_DELAY_MS = 30;

/** Resolves once a rich editor has had time to notice a new selection. */
const selectionSettled = () => scheduler.postTask(() => {}, { delay: SELECTION_DELAY_MS });

function focusedElement() {
  const step = (/** @type {DocumentOrShadowRoot} */ root) => root.activeElement;
  return /** @type {HTMLElement} */ (innermost(document.activeElement ?? document.documentElement, step));
}

/**
 * @param {Element} element
 * @returns {element is HTMLInputElement | HTMLTextAreaElement}
 */
function isPlainField(element) {
  return element.matches("input:read-write, textarea:read-write");
}

/** The text field or rich editor that the element is part of. @param {Element} element */
function editorOf(element) {
  let editor = /** @type {HTMLElement} */ (element);
  if (!isPlainField(element) && !editor.isContentEditable) return null;
  while (editor.parentElement?.isContentEditable) editor = editor.parentElement;
  return editor;
}

/** @returns {Caret} */
function caretNow() {
  const element = focusedElement();
  const [selected] = getSelection()?.getComposedRanges({ shadowRoots: shadowsAround(element) }) ?? [];
  if (!selected || !element.isContentEditable) return { element }; // A plain field remembers its own selection.
  const range = new Range();
  range.setStart(selected.startContainer, selected.startOffset);
  range.setEnd(selected.endContainer, selected.endOffset);
  return { element, range };
}

/** @param {Caret} caret */
function moveCaretTo({ element, range }) {
  focusedElement().blur();
  element.focus({ preventScroll: true });
  if (range) {
    getSelection()?.setBaseAndExtent(range.startContainer, range.startOffset, range.endContainer, range.endOffset);
  }
  return selectionSettled();
}

function saveCaret() {
  savedCaret ??= caretNow();
  enqueue(() => {}); // Every queued step begins by restoring the caret.
}

async function restoreCaret() {
  while (composition) await composition.promise;
  if (!savedCaret) return;
  restoringCaret = true;
  window.focus();
  layer().echo.blur();
  const seen = moveCaretTo(savedCaret);
  [savedCaret, restoringCaret] = [null, false];
  await seen;
}

/**
 * @param {HTMLElement} editor
 * @param {Point} point
 */
function putCaret(editor, { clientX, clientY }) {
  const caret = document.caretPositionFromPoint(clientX, clientY, { shadowRoots: shadowsAround(editor) });
  editor.focus({ preventScroll: true });
  if (!caret || !editor.contains(caret.offsetNode)) return;
  if (!isPlainField(editor)) getSelection()?.collapse(caret.offsetNode, caret.offset);
  else if (editor.selectionStart !== null) editor.setSelectionRange(caret.offset, caret.offset);
}

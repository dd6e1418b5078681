// Where the keyboard is in the page, and putting it back after the card or an input method has had it.

/** @typedef {{element: HTMLElement, range?: Range}} Caret */

/** @type {Caret | null} */
let keptCaret = null;
let returningCaret = false;

/** For an editor to notice a new selection. */
const selectionSeen = () => scheduler.postTask(() => {}, { delay: 30 });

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
  if (!selected || !element.isContentEditable) return { element }; // a plain field keeps its own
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
  return selectionSeen();
}

function keepCaret() {
  keptCaret ??= caretNow();
  inTurn(() => {}); // each step begins by returning it
}

async function returnCaret() {
  while (composition) await composition.promise;
  if (!keptCaret) return;
  returningCaret = true;
  window.focus();
  layer().echo.blur();
  const seen = moveCaretTo(keptCaret);
  [keptCaret, returningCaret] = [null, false];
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

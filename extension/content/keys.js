// Replays what the user typed during a wait. A scripted key event does nothing by itself, so its effect is made here
// too.

const IS_MAC = navigator.platform.startsWith("Mac");
const ENTER_CHAR_CODE = 13;
const BUBBLING = { bubbles: true, cancelable: true, composed: true };
const PRESSABLE = "button, summary, input:is([type=button], [type=submit], [type=reset], [type=image], [type=file])";
/** @type {Record<string, [inputType: string, command: string]>} */
const SHORTCUTS = {
  b: ["formatBold", "bold"],
  i: ["formatItalic", "italic"],
  u: ["formatUnderline", "underline"],
  y: ["historyRedo", "redo"],
  z: ["historyUndo", "undo"],
  Z: ["historyRedo", "redo"],
};
/**
 * How far the caret goes in a plain field, where Firefox has no `Selection.modify`.
 * @type {Record<string, {backward: RegExp, forward: RegExp}>}
 */
const GRANULARITIES = {
  character: { backward: /(\p{RGI_Emoji}|.\p{M}*)?$/sv, forward: /^(\p{RGI_Emoji}|.\p{M}*)?/sv },
  word: { backward: /\S*\s*$/, forward: /^\s*\S*/ },
  lineboundary: { backward: /.*$/, forward: /^.*/ },
  documentboundary: { backward: /^.*$/s, forward: /^.*/s },
};

let runningCommand = false;

/**
 * @param {string} command
 * @param {string} [value]
 */
function runCommand(command, value) {
  runningCommand = true;
  document.execCommand(command, false, value);
  runningCommand = false;
}

/** Returns false if the page makes the edit itself. @param {InputEventInit} init */
function fireBeforeInput(init) {
  return focusedElement().dispatchEvent(new InputEvent("beforeinput", { ...init, ...BUBBLING }));
}

/**
 * @param {Wait} wait
 * @param {string} text
 */
function write(wait, text) {
  if (!editorOf(focusedElement())) wait.unplaced += text;
  else if (fireBeforeInput({ inputType: "insertText", data: text })) runCommand("insertText", text);
}

/**
 * @param {"move" | "extend"} alter
 * @param {"backward" | "forward"} direction
 * @param {string} granularity
 */
function moveCaret(alter, direction, granularity) {
  const field = focusedElement();
  if (!isPlainField(field) || field.selectionStart === null || !GRANULARITIES[granularity]) {
    return getSelection()?.modify(alter, direction, granularity);
  }
  const [start, end, back] = [field.selectionStart, Number(field.selectionEnd), direction === "backward"];
  const [anchor, from] = field.selectionDirection === "backward" ? [end, start] : [start, end];
  const [passed] = (back ? field.value.slice(0, from) : field.value.slice(from)).match(
    GRANULARITIES[granularity][direction],
  ) ?? [""];
  const collapses = alter === "move" && granularity === "character" && start !== end;
  const to = collapses ? (back ? start : end) : from + (back ? -passed.length : passed.length);
  const other = alter === "move" ? to : anchor;
  field.setSelectionRange(Math.min(other, to), Math.max(other, to), to < other ? "backward" : "forward");
}

/** @param {KeyboardEventInit} stroke */
function granularityOf({ key, ctrlKey, altKey, metaKey }) {
  if (key === "Home" || key === "End") return ctrlKey ? "documentboundary" : "lineboundary";
  if (key === "ArrowUp" || key === "ArrowDown") return metaKey ? "documentboundary" : "line";
  return metaKey ? "lineboundary" : ctrlKey || altKey ? "word" : "character";
}

/**
 * @param {"backward" | "forward"} direction
 * @param {string} granularity
 */
function erase(direction, granularity) {
  const what = { character: "Content", word: "Word" }[granularity] ?? "SoftLine";
  if (!fireBeforeInput({ inputType: `delete${what}${direction === "backward" ? "Backward" : "Forward"}` })) return;
  const field = focusedElement();
  const collapsed = isPlainField(field) ? field.selectionStart === field.selectionEnd : getSelection()?.isCollapsed;
  if (collapsed && granularity !== "character") moveCaret("extend", direction, granularity);
  runCommand(direction === "backward" ? "delete" : "forwardDelete");
}

/** @param {boolean} [backward] */
function tab(backward) {
  const from = focusedElement();
  const closed = shadowsAround(from);
  /** @type {(root: ParentNode) => HTMLElement[]} */
  const within = (root) =>
    [.../** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll("*"))].flatMap((element) => {
      const inner = element.shadowRoot ?? closed.find(({ host }) => host === element);
      return [element, ...(inner ? within(inner) : [])];
    });
  const isStop = (/** @type {HTMLElement} */ element) =>
    element.hasAttribute("tabindex") ? element.tabIndex >= 0 : !element.tabIndex || editorOf(element) === element;
  const rank = (/** @type {HTMLElement} */ { tabIndex }) => (tabIndex > 0 ? tabIndex : Number.MAX_SAFE_INTEGER);
  const stops = within(document).filter((element) => element === from || isStop(element));
  stops.sort((one, other) => rank(one) - rank(other));
  if (backward) stops.reverse();
  for (const stop of stops.slice(stops.indexOf(from) + 1)) {
    stop.focus(); // An element that is hidden, disabled or inert does not take the focus.
    if (focusedElement() === from) continue;
    return stop instanceof HTMLInputElement && stop.select();
  }
}

/** @param {KeyboardEventInit} stroke */
function enter({ shiftKey, ctrlKey, metaKey }) {
  const target = focusedElement();
  const { form } = /** @type {HTMLInputElement} */ (target);
  if (target.matches(`${PRESSABLE}, a[href]`)) return target.click();
  if (ctrlKey || metaKey) return;
  if (target.localName === "input" && form) {
    const submits = (/** @type {any} */ button) => button.form === form && ["submit", "image"].includes(button.type);
    const button = [.../** @type {ParentNode} */ (form.getRootNode()).querySelectorAll("button, input")].find(submits);
    if (button) /** @type {HTMLElement} */ (button).click();
    // A form without a button is sent by Enter only if it has one field.
    else if (form.querySelectorAll("input:read-write").length === 1) HTMLFormElement.prototype.requestSubmit.call(form);
  } else if (target.localName !== "input" && editorOf(target)) {
    const inputType = shiftKey || isPlainField(target) ? "insertLineBreak" : "insertParagraph";
    if (fireBeforeInput({ inputType })) runCommand(inputType);
  }
}

/**
 * @param {Wait} wait
 * @param {KeyboardEventInit} stroke
 * @param {string} text
 */
function applyKey(wait, stroke, text) {
  const { key = "", shiftKey } = stroke;
  const target = focusedElement();
  const direction = /Backspace|Left|Up|Home/.test(key) ? "backward" : "forward";
  if (text === " " && !wait.outOfSync && target.matches(`${PRESSABLE}, [type=checkbox], [type=radio]`)) target.click();
  else if (text) write(wait, text);
  else if (key === "Enter") enter(stroke);
  else if (key === "Tab") tab(shiftKey);
  else if (!editorOf(target))
    wait.outOfSync ||= target.matches("select, input"); // The real key would have changed its value.
  else if (key === "Backspace" || key === "Delete") erase(direction, granularityOf(stroke));
  else if (/^(Arrow|Home|End)/.test(key)) moveCaret(shiftKey ? "extend" : "move", direction, granularityOf(stroke));
  else if (key === "a") runCommand("selectAll");
  else if (SHORTCUTS[key] && fireBeforeInput({ inputType: SHORTCUTS[key][0] })) runCommand(SHORTCUTS[key][1]);
}

/**
 * @param {Wait} wait
 * @param {KeyboardEventInit} stroke
 * @param {string} text What the key types, if anything.
 */
async function press(wait, stroke, text) {
  const isEnter = stroke.key === "Enter";
  if (wait.outOfSync && isEnter) {
    wait.missedEnter = true;
    return wait.steps.length > 1 && write(wait, " ");
  }
  // A page that is out of sync may take any key for a shortcut, so it gets only the text and no key events.
  const fire = (/** @type {string} */ type, more = {}) =>
    wait.outOfSync || focusedElement().dispatchEvent(new KeyboardEvent(type, { ...stroke, ...more, ...BUBBLING }));
  const charCode = isEnter ? ENTER_CHAR_CODE : text.codePointAt(0);
  const typed = { charCode, keyCode: charCode, which: charCode };
  if (fire("keydown") && (!charCode || fire("keypress", typed))) applyKey(wait, stroke, text);
  await (text ? scheduler.postTask(() => {}) : selectionSettled());
  fire("keyup");
}

/**
 * @param {Wait} wait
 * @param {Place} place
 */
async function clickInto(wait, place) {
  const field = /** @type {HTMLElement | null} */ (place.find());
  if (!field) {
    focusedElement().blur(); // The text is then shown to the user, and does not land in another field.
    return Object.assign(wait, { outOfSync: true, targetUncertain: true });
  }
  const point = place.pointIn(field);
  layer().blocksPointer = false;
  putCaret(field, point);
  for (const type of ["mousedown", "mouseup", "click"]) {
    field.dispatchEvent(new MouseEvent(type, { ...BUBBLING, ...point, detail: 1 }));
  }
  await selectionSettled();
}

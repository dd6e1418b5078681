/**
 * Saves a setting, and says beside its control when it was not saved: the daemon refused it, or it needs a second
 * click.
 */

import { queueChange, send, session } from "../../api.js";
import { button } from "../../shared/controls.js";
import { Refusal } from "../../shared/daemon.js";
import { h } from "../../shared/dom.js";
import { toast, toasts } from "../../ui/dialogs.js";

/** @typedef {{words: string, value?: unknown, confirm?: [label: string, act: () => unknown]}} Note */

/** @type {Map<string, Note>} The key is the control's name. */
const unsaved = new Map();

const redraw = () => session.dispatchEvent(new Event("changed"));

/** Aborted while the settings are not on the screen. */
let onScreen = AbortSignal.abort();

/** @param {AbortSignal} until */
export function noteUnsavedUntil(until) {
  onScreen = until;
  until.addEventListener("abort", () => unsaved.clear());
}

/** @param {string} control @param {Note} note */
function showNote(control, note) {
  if (onScreen.aborted) return toast("bad", `A setting was not saved. ${note.words}`);
  unsaved.set(control, note);
  toasts.replaceChildren();
  redraw();
}

/**
 * @param {string} control
 * @param {string} path
 * @param {unknown} change One that builds on what is saved is a function, which is called when the earlier changes are
 * done.
 * @param {unknown} [typed] stays in its box if refused
 */
export const saveFrom = (control, path, change, typed) =>
  queueChange(async () => {
    try {
      await send("PUT", path, { json: typeof change === "function" ? await change() : change });
      unsaved.delete(control);
      toast("good", "Saved.");
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      showNote(control, { words: error.message, value: typed });
    }
  });

/**
 * Asks for a second click, so that a stray arrow key cannot lose or leak anything. It waits its turn among the changes,
 * or the answer to an earlier one would take the question away.
 * @param {string} control
 * @param {unknown} value
 * @param {() => Promise<[words: string, label: string]>} question
 * @param {() => unknown} act
 */
export const confirmFirst = (control, value, question, act) =>
  queueChange(async () => {
    const [words, label] = await question();
    showNote(control, { words, value, confirm: [label, act] });
  });

/** @template T @param {string} control @param {T} saved */
export const shownIn = (control, saved) => /** @type {T} */ (unsaved.get(control)?.value ?? saved);

/** The note for a row's hint, if its control's value was not saved. @param {string} control */
export function noteOn(control) {
  const { words, confirm } = unsaved.get(control) ?? {};
  return (
    words &&
    h(
      `span.unsaved.${confirm ? "warn" : "bad"}`,
      { role: "alert" },
      h("span.grow", h("strong", confirm ? "Not saved yet. " : "Not saved. "), words),
      confirm && button(...confirm),
    )
  );
}

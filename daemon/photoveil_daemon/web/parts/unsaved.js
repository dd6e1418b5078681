/**
 * Saves a setting, and says beside its control when it was not saved: the daemon refused it, or it needs a second
 * click.
 */

import { put, session } from "../api.js";
import { button } from "../shared/controls.js";
import { Refusal } from "../shared/daemon.js";
import { h } from "../shared/dom.js";
import { toast, toasts } from "../ui/dialogs.js";

/**
 * @type {Map<string, {words: string, value?: unknown, confirm?: [label: string, act: () => unknown]}>} The key is the control's name.
 */
const unsaved = new Map();

const redraw = () => session.dispatchEvent(new Event("changed"));

export const forgetUnsaved = () => unsaved.clear();

/**
 * @param {string} control
 * @param {string} path
 * @param {unknown} change
 * @param {unknown} [typed] stays in its box if refused
 */
export async function saveFrom(control, path, change, typed) {
  try {
    await put(path, change);
    unsaved.delete(control);
    toast("good", "Saved.");
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    unsaved.set(control, { words: error.message, value: typed });
    toasts.replaceChildren();
  }
  redraw();
}

/**
 * Asks for a second click, so that a stray arrow key cannot lose or leak anything.
 * @param {string} control @param {unknown} value @param {string} words @param {string} label @param {() => unknown} act
 */
export function confirmFirst(control, value, words, label, act) {
  unsaved.set(control, { words, value, confirm: [label, act] });
  toasts.replaceChildren();
  redraw();
}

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

/** What appears above the page: dialogs and short messages. */

import { button, iconButton, notice } from "../shared/controls.js";
import { Refusal } from "../shared/daemon.js";
import { h, update } from "../shared/dom.js";

/** @import {Child} from "../shared/dom.js" */

const TOAST_MS = 6000;

export const toasts = h("div.toasts", { role: "status" });

/** Bad news stays until it is dismissed. @param {import("../shared/words.js").Tone} tone @param {string} words */
export function toast(tone, words) {
  const element = notice(
    tone,
    words,
    iconButton("cross", "Dismiss", () => toasts.replaceChildren()),
  );
  toasts.replaceChildren(element);
  if (tone === "good") setTimeout(() => element.remove(), TOAST_MS);
}

/**
 * Opens a modal dialog. It stays open, and says why, if `submit` is refused.
 * @param {{title: string, body: Child, confirm?: string, cancel?: string, kind?: "danger" | "wide", submit?: () => unknown}} content
 */
export function dialog({ title, body, confirm, cancel = confirm ? "Cancel" : "Close", kind, submit }) {
  const problem = h("div.live", { role: "alert" });
  const go = h(`button.${kind === "danger" ? "danger" : "primary"}`, { type: "submit" }, confirm);
  async function onsubmit(/** @type {Event} */ event) {
    event.preventDefault();
    go.toggleAttribute("disabled", true);
    try {
      await submit?.();
      element.close("confirmed");
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      update(problem, notice("bad", error.message));
    } finally {
      go.toggleAttribute("disabled", false);
    }
  }
  const element = /** @type {HTMLDialogElement} */ (
    h(
      "dialog",
      { class: kind === "wide" && kind, "aria-label": title },
      h(
        "form.stack",
        { onsubmit },
        // Focus starts here, so that a key pressed for something else confirms nothing.
        h("h2", { tabindex: -1, autofocus: true }, title),
        body,
        h(
          "div.stack.foot",
          problem,
          h(
            "div.actions.end",
            button(cancel, () => element.close()),
            confirm && go,
          ),
        ),
      ),
    )
  );
  element.addEventListener("close", () => element.remove());
  document.body.append(element);
  element.showModal();
  return element;
}

/** Asks before something that cannot be undone. @param {string} title @param {string} words @param {string} confirm @param {() => unknown} submit */
export const confirmLoss = (title, words, confirm, submit) =>
  dialog({ title, body: h("p.muted", words), confirm, kind: "danger", submit });

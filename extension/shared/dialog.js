import { button, notice } from "./controls.js";
import { Refusal } from "./daemon.js";
import { h, update } from "./dom.js";

/** @import {Child} from "./dom.js" */

/**
 * Opens a modal dialog. It stays open, and says why, if `submit` is refused.
 * @param {{title: string, body: Child, confirm?: string, cancel?: string, kind?: "danger" | "wide", suggested?: boolean, submit?: () => unknown, onClose?: (returnValue: string) => unknown}} content
 */
export function dialog({
  title,
  body,
  confirm,
  cancel = confirm ? "Cancel" : "Close",
  kind,
  suggested = true,
  submit,
  onClose,
}) {
  const problem = h("div.live", { role: "alert" });
  const go = h("button", { type: "submit", class: kind === "danger" ? kind : suggested && "primary" }, confirm);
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
  document.body.append(element);
  element.showModal();
  // The `close` event waits for the next frame, and the user's next key or click can come before that.
  new MutationObserver(() => {
    element.remove();
    onClose?.(element.returnValue);
  }).observe(element, { attributeFilter: ["open"] });
  return element;
}

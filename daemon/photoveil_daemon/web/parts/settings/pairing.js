/** Browsers that ask to pair, and those that have. */

import { get, post, remove } from "../../api.js";
import { follow, live } from "../../live.js";
import { button } from "../../shared/controls.js";
import { dialog } from "../../shared/dialog.js";
import { h } from "../../shared/dom.js";
import { keyedRow, row } from "../../ui/controls.js";
import { confirmLoss } from "../../ui/dialogs.js";
import { moment } from "../../words.js";

/** @import {Pairing} from "../../types.js" */

/** @param {boolean} confirmed @returns {Promise<Pairing[]>} */
export const pairings = async (confirmed) =>
  (await get("/pairings")).pairings.filter((/** @type {Pairing} */ pairing) => pairing.confirmed === confirmed);

/** Asks the user about each pairing request, on whichever screen is open. @param {AbortSignal} until */
export function watchPairings(until) {
  /** @type {Map<string, HTMLDialogElement>} */
  const questions = new Map();
  follow(until, ["pairings"], async () => {
    const pending = await pairings(false);
    for (const [id, question] of questions) if (!pending.some((pairing) => pairing.id === id)) question.close("gone");
    for (const pairing of pending) if (!questions.has(pairing.id)) questions.set(pairing.id, askToPair(pairing));
  });
}

/** @param {Pairing} pairing */
function askToPair({ id, name, code }) {
  // The instructions for adding the extension are not needed any more.
  /** @type {HTMLDialogElement | null} */ (document.querySelector("dialog:has(.instructions)"))?.close();
  return dialog({
    title: "Pair this browser?",
    body: [
      h(
        "p.muted",
        h("strong", name),
        " asks to have its uploads protected. Confirm only if Photoveil's extension shows the same code.",
      ),
      h("p.code", code),
    ],
    confirm: "Confirm",
    cancel: "Decline",
    submit: () => post(`/pairings/${id}/confirm`),
    onClose: (answered) => answered || remove(`/pairings/${id}`),
  });
}

/** @param {AbortSignal} until */
export const pairedBrowsers = (until) =>
  live(until, ["pairings"], async () => {
    const paired = await pairings(true);
    const revoke = (/** @type {Pairing} */ { id, name }) =>
      confirmLoss(`Revoke ${name}?`, "Its uploads are held until you pair it again.", "Revoke", () =>
        remove(`/pairings/${id}`),
      );
    return paired.length
      ? paired.map((pairing) =>
          keyedRow(
            pairing.id,
            pairing.name,
            `Paired ${moment(pairing.created)}`,
            button("Revoke", () => revoke(pairing), { "aria-label": `Revoke ${pairing.name}` }),
          ),
        )
      : row(
          "No browser is paired",
          "Uploads are not protected until one is.",
          h("a.button", { href: "#/start" }, "Add the extension"),
        );
  });

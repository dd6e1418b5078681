/** The options of a replaced face. Few need them, so they are folded away. */

import { button, folded } from "../../shared/controls.js";
import { h } from "../../shared/dom.js";
import { capital } from "../../shared/words.js";
import { row, textBox } from "../../ui/controls.js";
import { noteOn, shownIn } from "./unsaved.js";

/**
 * @import {Options, Rules} from "../../shared/types.js"
 * @import {Change} from "./options.js"
 */

export const NUMBERS = {
  closeness: ["Closeness (t)", "From 0 to 1. Lower changes more of the traits that set a face apart."],
  epsilon: ["Privacy budget (ε)", "From 0 up, for each trait. Lower leaves more to chance, and gives less away."],
};
const PINNED = "Traits to keep";

/** @param {string} attribute */
const traitOf = (attribute) => capital(attribute).replace(/-(?!up$)/g, " ");

/** @param {unknown} pinned @param {string} trait */
export function withTraitFlipped(pinned, trait) {
  const list = /** @type {string[]} */ (pinned);
  return list.includes(trait) ? list.filter((other) => other !== trait) : [...list, trait];
}

/**
 * @param {Options} values where one is missing, the default holds
 * @param {Rules} rules @param {Change} onChange @param {(trait: string) => unknown} onTrait
 * @param {boolean} [optional] whether they may be left to the settings
 */
export function replacementOptions(values, { defaults, attributes }, onChange, onTrait, optional = false) {
  const pinned = /** @type {string[]} */ (values.pinned ?? defaults.pinned);
  const traits = attributes.map((name) =>
    button(traitOf(name), () => onTrait(name), { class: "chip", "aria-pressed": String(pinned.includes(name)) }),
  );
  return folded(
    "Replaced faces",
    Object.entries(NUMBERS).map(([key, [title, hint]]) =>
      row(
        title,
        [hint, noteOn(key)],
        textBox(
          title,
          String(shownIn(key, values[key]) ?? ""),
          (text) => onChange({ [key]: text.replace(",", ".") || null }),
          {
            class: "number",
            inputmode: "decimal",
            placeholder: defaults[key],
          },
        ),
      ),
    ),
    h(
      "div.row",
      h(
        "div.grow",
        h("div.title", PINNED),
        h("p.hint", "Each one that is kept is a small clue to who it was.", noteOn("pinned")),
      ),
      optional && Boolean(values.pinned) && button("As in the settings", () => onChange({ pinned: null })),
      h("div.actions.traits", { role: "group", "aria-label": PINNED }, traits),
    ),
  );
}

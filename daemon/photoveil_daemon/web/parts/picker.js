/**
 * Picks a folder. The browser's own picker never tells a page the path, so this one asks the daemon to list folders.
 */

import { get } from "../api.js";
import { button, iconButton, notice } from "../shared/controls.js";
import { Refusal } from "../shared/daemon.js";
import { dialog } from "../shared/dialog.js";
import { h, inputOf, update } from "../shared/dom.js";
import { icon } from "../shared/icons.js";
import { textBox } from "../ui/controls.js";

/**
 * @typedef {{name: string, path: string}} Place
 * @typedef {{path: string, parent: string | null, directories: Place[], places: Place[]}} Listing
 */

/** @param {string} title @param {(path: string) => unknown} onPick */
export async function pickFolder(title, onPick) {
  const body = h("div.stack");
  /** @type {Listing} */
  let listing = await get("/directories");
  let typed = listing.path;

  /** @param {string | null} path */
  async function open(path) {
    try {
      listing = await get("/directories", { path });
      typed = listing.path;
      show();
      if (!body.contains(document.activeElement)) body.querySelector("ul")?.focus();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      show(error.message);
    }
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key !== "Enter") return;
    event.preventDefault();
    open(inputOf(event).value.trim());
  }

  function show(problem = "") {
    const entries = listing.directories.map(({ name, path }) =>
      h(
        "li",
        { key: path },
        button([icon("folder"), name], () => open(path), { class: "quiet" }),
      ),
    );
    update(
      body,
      h(
        "div.actions",
        listing.places.map(({ name, path }) => button(name, () => open(path), { class: "chip" })),
      ),
      h(
        "div.inline",
        iconButton("up", "Up one folder", () => open(listing.parent), { disabled: !listing.parent }),
        textBox("Path", typed, (path) => (typed = path), { onkeydown }),
      ),
      h(
        "ul.directories",
        { tabindex: 0, "aria-label": "Folders inside" },
        entries.length ? entries : h("li.hint", "No folders inside."),
      ),
      problem && notice("bad", problem),
    );
  }

  show();
  dialog({ title, body, confirm: "Choose this folder", submit: () => onPick(typed) });
}

/**
 * A path that can be typed or picked.
 * @param {string} label
 * @param {string | null} path
 * @param {(path: string) => unknown} onChange
 */
export const pathBox = (label, path, onChange, placeholder = "") =>
  h(
    "div.inline",
    textBox(label, path, onChange, { placeholder }),
    button("Browse", () => pickFolder(label, onChange), { "aria-label": `Browse: ${label}` }),
  );

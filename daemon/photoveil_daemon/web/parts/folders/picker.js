/**
 * Picks a folder. The browser's own picker never tells a page the path, so this one asks the daemon to list folders.
 */

import { get } from "../../api.js";
import { button, iconButton, notice } from "../../shared/controls.js";
import { Refusal } from "../../shared/daemon.js";
import { dialog } from "../../shared/dialog.js";
import { h, inputOf, update } from "../../shared/dom.js";
import { icon } from "../../shared/icons.js";
import { textBox } from "../../ui/controls.js";

/**
 * @typedef {{name: string, path: string}} Place
 * @typedef {{path: string, parent: string | null, directories: Place[], places: Place[]}} Listing
 */

/** @param {string} title @param {(path: string) => unknown} onPick */
export async function pickFolder(title, onPick) {
  const body = h("div.stack");
  /** @type {Listing} */
  let listing = await get("/directories");
  /** The folder that was clicked or typed last, whether or not it is listed yet. */
  let chosen = listing.path;

  /** @param {string} path */
  async function open(path) {
    chosen = path;
    try {
      const answer = await get("/directories", { path });
      if (chosen !== path) return;
      [listing, chosen] = [answer, answer.path];
      show();
      if (!body.contains(document.activeElement)) body.querySelector("ul")?.focus();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (chosen === path) show(error.message);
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
        iconButton("up", "Up one folder", () => open(listing.parent ?? listing.path), { disabled: !listing.parent }),
        textBox("Path", chosen, (path) => (chosen = path), { onkeydown }),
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
  dialog({ title, body, confirm: "Choose this folder", submit: () => onPick(chosen) });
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

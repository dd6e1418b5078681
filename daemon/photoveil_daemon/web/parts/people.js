/** Enrolled people, each with an action of their own. */

import { get, put, remove, send } from "../api.js";
import { live } from "../live.js";
import { button, iconButton, segmented } from "../shared/controls.js";
import { Refusal } from "../shared/daemon.js";
import { h } from "../shared/dom.js";
import { icon } from "../shared/icons.js";
import { actionLabels, count } from "../shared/words.js";
import { photoButton, row } from "../ui/controls.js";
import { confirmLoss, dialog, toast } from "../ui/dialogs.js";

/** @param {string} name */
const pathOf = (name) => `/people/${encodeURIComponent(name)}`;

/** One photo that is refused does not stop the rest. @param {string} name @param {File[]} files */
async function enrol(name, files) {
  const refused = [];
  toast("plain", `Learning the face of ${name}…`);
  for (const file of files) {
    try {
      await send("POST", `${pathOf(name)}/photos`, { body: file });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      refused.push(`${file.name}: ${error.message}`);
    }
  }
  const added = `${count(files.length - refused.length, "photo")} of ${name} added.`;
  toast(refused.length ? "warn" : "good", [added, ...refused].join(" "));
}

function addPerson() {
  const name = /** @type {HTMLInputElement} */ (h("input", { type: "text", required: true, pattern: ".*\\S.*" }));
  const photos = /** @type {HTMLInputElement} */ (
    h("input", { type: "file", accept: "image/*,.heic", multiple: true, required: true })
  );
  dialog({
    title: "Add a person",
    body: [
      h(
        "p.muted",
        "Choose a few photos that show this person alone. Photoveil keeps a set of numbers that describes the face, and not the photos.",
      ),
      h("label.field", "Name", name),
      h("label.field", "Photos", photos),
    ],
    confirm: "Add",
    submit: () => void enrol(name.value.trim(), [...(photos.files ?? [])]),
  });
}

/** @param {{name: string, action: string, photos: number}} person */
const personRow = ({ name, action, photos }) =>
  row(
    name,
    `Known from ${count(photos, "photo")}`,
    segmented(`Action for ${name}`, actionLabels(), action, (action) => put(pathOf(name), { action })),
    photoButton("Add photos", (files) => enrol(name, files), { multiple: true, "aria-label": `Add photos of ${name}` }),
    iconButton("cross", `Forget ${name}`, () =>
      confirmLoss(`Forget ${name}?`, "Their face is then treated like any other.", "Forget", () =>
        remove(pathOf(name)),
      ),
    ),
  );

/** @param {AbortSignal} until */
export const peopleList = (until) => [
  live(until, ["people"], async () => (await get("/people")).people.map(personRow)),
  row(
    "Someone new",
    "For example: cloak yourself, and cover everyone else.",
    button([icon("person"), "Add a person"], addPerson),
  ),
];

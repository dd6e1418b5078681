/** Watched folders, the files that wait for the user, and the vault. */

import { get, post, remove, send } from "../api.js";
import { live } from "../live.js";
import { addFolder, setUpFolder } from "../parts/folder-setup.js";
import { overridesOf } from "../parts/options.js";
import { pickFolder } from "../parts/picker.js";
import { paint } from "../parts/pictures.js";
import { askToRestore } from "../parts/restore.js";
import { badge, button, empty, heading, notice, row, section, select } from "../ui/controls.js";
import { confirmLoss, dialog, toast } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { count, lastPart, size } from "../words.js";

/**
 * @import {Folder} from "../types.js"
 * @typedef {{id: string, path: string, state: string, message: string}} WaitingFile
 */

const PAGE = 10;
/** @type {Record<string, [import("../ui/controls.js").Tone, string]>} */
const STATES = {
  partial: ["warn", "Not fully protected"],
  review: ["plain", "Waits for your look"],
  failed: ["bad", "Failed"],
  unprotected: ["warn", "Not protected"],
};
const AGES = { "": "All of them", "30d": "Older than 30 days", "365d": "Older than a year" };

/** @param {WaitingFile} file @param {string} answer */
const decide = (file, answer) => post(`/folders/files/${file.id}/${answer}`);

/** @param {WaitingFile} file */
async function review(file) {
  const bitmap = await createImageBitmap(await (await send("GET", `/folders/files/${file.id}/image`)).blob());
  const canvas = /** @type {HTMLCanvasElement} */ (h("canvas.result", { role: "img", "aria-label": "The result" }));
  paint(canvas, { bitmap, width: bitmap.width, height: bitmap.height });
  dialog({
    title: lastPart(file.path),
    body: [canvas, notice(STATES[file.state][0], file.message)],
    confirm: "Accept",
    kind: "wide",
    submit: () => decide(file, "accept"),
  });
}

/** @param {WaitingFile} file */
function fileRow(file) {
  const name = lastPart(file.path);
  const action = (/** @type {string} */ words, /** @type {() => unknown} */ act) =>
    button(words, act, { "aria-label": `${words} ${name}` });
  const reject = () =>
    confirmLoss(
      `Reject ${name}?`,
      "The result is deleted. If it had replaced your photo, the unprotected original comes back.",
      "Reject",
      () => decide(file, "reject"),
    );
  const hasResult = file.state === "partial" || file.state === "review";
  return h(
    "div.live",
    { key: file.id },
    row(
      [h("span", { title: file.path }, name), " ", badge(...STATES[file.state])],
      file.message,
      hasResult && [action("Review", () => review(file)), action("Reject", reject)],
      file.state !== "unprotected" && action("Retry", () => decide(file, "retry")),
      !hasResult && action("Dismiss", () => decide(file, "accept")),
    ),
  );
}

/** @param {AbortSignal} until */
function waitingFiles(until) {
  let limit = PAGE;
  const list = live(until, ["folders"], async () => {
    const { files, total } = await get("/folders/files", { limit });
    function more() {
      limit = Math.min(limit * 4, 500);
      list.refresh();
    }
    return (
      total > 0 &&
      section(
        "Waiting for you",
        "",
        files.map(fileRow),
        total > files.length && row(`${total - files.length} more`, "", limit < 500 && button("Show more", more)),
      )
    );
  });
  return list;
}

/** @param {Folder} folder */
function folderCard(folder) {
  const { path, out, synced, problem, waiting, counts } = folder;
  const stop = () =>
    confirmLoss(
      `Stop watching ${lastPart(path)}?`,
      "New photos there are no longer protected. Its photos and the vault stay.",
      "Stop watching",
      () => remove("/folders", { path }),
    );
  const own = overridesOf(folder.options);
  const tally = [
    `${count(counts.done ?? 0, "photo")} done`,
    waiting && `${waiting} to go`,
    counts.existing && `${counts.existing} from before, left alone`,
  ];
  return h(
    "section.card.folder.stack",
    { key: path, "aria-label": path },
    h(
      "div.row",
      h("span.medallion", icon("folder")),
      h(
        "div.grow",
        h("h2.title", lastPart(path), " ", problem ? badge("bad", "Not watched") : badge("good", "Watching")),
        h("p.path", path),
      ),
      h(
        "div.actions",
        button("Change", () => setUpFolder(folder)),
        !out && button("Restore all", () => askToRestore(path)),
        button("Stop", stop),
      ),
    ),
    h(
      "p.hint",
      out ? `Protected copies go to ${out}.` : "Photos are replaced, and the originals go to the vault.",
      ` ${tally.filter(Boolean).join(", ")}.`,
    ),
    own.length > 0 &&
      h(
        "div.actions",
        own.map((words) => badge("plain", words)),
      ),
    problem && notice("bad", problem.message),
    synced && notice("warn", `${synced} may upload an original from this folder before it is protected.`),
  );
}

function emptyVault() {
  let age = "";
  dialog({
    title: "Delete originals for good?",
    body: [
      h("p.muted", "The vault may hold the only unprotected copy of each. Once deleted, they cannot be restored."),
      select("Which originals", AGES, age, (chosen) => (age = chosen)),
    ],
    confirm: "Delete for good",
    kind: "danger",
    async submit() {
      const { deleted } = await post("/vault/empty", {
        confirm: true,
        older_than_days: age ? Number.parseInt(age, 10) : null,
      });
      toast("good", `${count(deleted, "original")} deleted.`);
    },
  });
}

async function vault() {
  const { path, originals, bytes } = await get("/vault");
  return row(
    `${count(originals, "original")}, ${size(bytes)}`,
    h("span.path", path),
    button("Move", () =>
      pickFolder("Move the vault to a new or empty folder", (path) => post("/vault/move", { path })),
    ),
    button("Empty", emptyVault, { disabled: originals === 0 }),
  );
}

/** @param {AbortSignal} until */
export const foldersScreen = (until) => [
  h(
    "div.column",
    heading(
      "Folders",
      "Photos saved in a watched folder are protected as they arrive.",
      button([icon("plus"), "Add a folder"], addFolder, { class: "primary" }),
    ),
    live(until, ["folders"], async () => {
      const { folders } = await get("/folders");
      return folders.length
        ? folders.map(folderCard)
        : h(
            "div.card",
            empty(
              "folder",
              "No folder is watched",
              "Add the one that you share photos from. No original is ever lost.",
            ),
          );
    }),
    waitingFiles(until),
    section(
      "Vault",
      "The originals of photos that were replaced. They are plain files, not protected and not encrypted, so do not share or sync this folder.",
      live(until, ["vault"], vault),
    ),
  ),
];

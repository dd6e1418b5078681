/** Watched folders, the files that wait for the user, and the vault. */

import { get, post, remove } from "../api.js";
import { live } from "../live.js";
import { addFolder, COPIES_STAY, filesIn, setUpFolder } from "../parts/folders/folder-setup.js";
import { pickFolder } from "../parts/folders/picker.js";
import { decide, FILE_STATES, hasResultWaiting, showRecord } from "../parts/folders/record.js";
import { askToRestore } from "../parts/folders/restore.js";
import { OVERRIDES_PEOPLE, overridesOf, overridesPeople } from "../parts/settings/options.js";
import { badge, button, folded, notice } from "../shared/controls.js";
import { dialog } from "../shared/dialog.js";
import { h } from "../shared/dom.js";
import { icon } from "../shared/icons.js";
import { count } from "../shared/words.js";
import { empty, heading, keyedRow, row, section, select } from "../ui/controls.js";
import { confirmLoss, toast } from "../ui/dialogs.js";
import { lastPart, PAUSED, size } from "../words.js";

/** @import {Folder, WatchedFile} from "../types.js" */

const PAGE = 10;
const PAGE_GROWTH = 4;
const MOST_FILES_SHOWN = 500;
const SOURCES_SHOWN = 4;
/** @type {Record<Folder["state"], [import("../shared/words.js").Tone, string]>} */
const FOLDER_STATES = {
  watching: ["good", "Watching"],
  paused: ["warn", "Paused"],
  lost: ["bad", "Not found"],
  problem: ["bad", "Not watched"],
};
const AGES = { "": "All of them", "30d": "Older than 30 days", "365d": "Older than a year" };

/** @param {WatchedFile} file */
async function review(file) {
  const job = file.job && (await get(`/jobs/${file.job}`).catch(() => null));
  // A file is listed a moment before its job is recorded.
  return showRecord(job?.state === "done" ? job : null, file);
}

/** @param {WatchedFile} file */
function fileRow(file) {
  const name = lastPart(file.path);
  const action = (/** @type {string} */ words, /** @type {() => unknown} */ act, suggested = false) =>
    button(words, act, { "aria-label": `${words} ${name}`, class: suggested && "primary" });
  const reject = () =>
    confirmLoss(
      `Reject ${name}?`,
      "The result is deleted. If it had replaced your photo, the unprotected original comes back.",
      "Reject",
      () => decide(file, "reject"),
    );
  const hasResult = hasResultWaiting(file);
  return keyedRow(
    file.id,
    [h("span", { title: file.path }, name), " ", badge(...FILE_STATES[file.state])],
    file.message,
    hasResult && [action("Review", () => review(file), true), action("Reject", reject)],
    file.state !== "unprotected" && action("Retry", () => decide(file, "retry")),
    !hasResult && action("Dismiss", () => decide(file, "accept")),
  );
}

/** @param {AbortSignal} until */
function waitingFiles(until) {
  let limit = PAGE;
  const list = live(until, ["folders"], async () => {
    const { files, total } = await get("/folders/files", { limit });
    function more() {
      limit = Math.min(limit * PAGE_GROWTH, MOST_FILES_SHOWN);
      list.refresh();
    }
    return (
      total > 0 &&
      section(
        "Waiting for you",
        "",
        files.map(fileRow),
        total > files.length &&
          row(`${total - files.length} more`, "", limit < MOST_FILES_SHOWN && button("Show more", more)),
      )
    );
  });
  return list;
}

/** @param {string} path */
const restoreAll = (path) =>
  button("Restore all", () => askToRestore(path), { "aria-label": `Restore all in ${lastPart(path)}` });

/** @param {Folder} folder */
function folderCard(folder) {
  const { path, out, synced, problem, waiting, counts } = folder;
  const stop = () =>
    confirmLoss(
      `Stop watching ${lastPart(path)}?`,
      "New photos there are no longer protected. Results that wait for you are dropped. Its photos stay, and the vault can still restore their originals.",
      "Stop watching",
      () => remove("/folders", { path }),
    );
  const own = overridesOf(folder.options);
  const needing = filesIn(folder, ...Object.keys(FILE_STATES));
  const tally = [
    `${count(counts.done ?? 0, folder.videos ? "file" : "photo")} done`,
    waiting && `${waiting} to go`,
    needing && `${needing} waiting for you`,
    counts.existing && `${counts.existing} from before, left alone`,
    counts.restored && `${counts.restored} restored and not protected`,
    counts.left_out && `${count(counts.left_out, "film")} of Live Photos left out`,
    counts.dismissed && `${counts.dismissed} set aside`,
  ];
  return h(
    "section.card.folder.stack",
    { key: path, "aria-label": path },
    h(
      "div.row",
      h("span.medallion", icon("folder")),
      h("div.grow", h("h2.title", lastPart(path), " ", badge(...FOLDER_STATES[folder.state])), h("p.path", path)),
      h(
        "div.actions",
        button("Change", () => setUpFolder(path)),
        !out && restoreAll(path),
        button("Stop", stop),
      ),
    ),
    h(
      "p.hint",
      out ? `Protected copies go to ${out}. ${COPIES_STAY}` : "Photos are replaced, and the originals go to the vault.",
    ),
    !folder.videos &&
      h(
        "p.hint",
        "Videos are left as they are. ",
        button("Protect them too", () => setUpFolder(path, true), { class: "link" }),
      ),
    h("p", `${tally.filter(Boolean).join(", ")}.`),
    own.length > 0 &&
      h(
        "div.actions",
        own.map((words) => badge("plain", words)),
        overridesPeople(folder.options) && h("p.hint", OVERRIDES_PEOPLE),
      ),
    problem &&
      notice(
        "bad",
        problem.message,
        "cause" in problem &&
          problem.cause === "output_folder" &&
          button("Make it again", () => post("/folders", { path })),
      ),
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
  /** @type {{path: string, originals: number, bytes: number, folders: {path: string, originals: number}[]}} */
  const { path, originals, bytes, folders } = await get("/vault");
  const move = (/** @type {string} */ path) => post("/vault/move", { path });
  const sources = folders.map(({ path, originals }) =>
    keyedRow(path, `${originals.toLocaleString("en")} from ${lastPart(path)}`, h("span.path", path), restoreAll(path)),
  );
  return [
    row(
      `${count(originals, "original")}, ${size(bytes)}`,
      h("span.path", path),
      button("Move", () => pickFolder("Move the vault to a new or empty folder", move)),
      button("Empty", emptyVault, { disabled: originals === 0 }),
    ),
    sources.length > SOURCES_SHOWN ? folded("Where they came from", sources) : sources,
  ];
}

/** @param {AbortSignal} until */
export const foldersScreen = (until) => [
  h(
    "div.column",
    heading(
      "Folders",
      "Photos and videos saved in a watched folder are protected as they arrive.",
      button([icon("plus"), "Add a folder"], addFolder, { class: "primary" }),
    ),
    live(until, ["folders"], async () => {
      /** @type {{folders: Folder[]}} */
      const { folders } = await get("/folders");
      const resume = button("Resume folders", () => post("/queue/resume"));
      return folders.length
        ? [folders.some(({ state }) => state === "paused") && notice("warn", PAUSED, resume), folders.map(folderCard)]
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

/** The first run: five steps, each ticked only by what the daemon has seen. */

import { get, post, put } from "../api.js";
import { live } from "../live.js";
import { addFolder } from "../parts/folder-setup.js";
import { pairings } from "../parts/pairing.js";
import { limits } from "../parts/scores.js";
import { button, photoButton, segmented } from "../ui/controls.js";
import { dialog } from "../ui/dialogs.js";
import { h, inputOf, update } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { tryPhoto } from "./try.js";

/** @import {Folder} from "../types.js" */

const OVER = "photoveil.guide-over";
const PROMISES = /** @type {const} */ ([
  ["person", "Faces cloaked"],
  ["globe", "Location removed"],
  ["shield", "Each result measured"],
  ["lock", "All on this computer"],
]);

export const guideIsOver = () => localStorage.getItem(OVER) !== null;

const endGuide = () => localStorage.setItem(OVER, "yes");

/** @param {string} source */
async function hasWorked(source) {
  const answers = await Promise.all(
    ["protected", "partial"].map((status) => get("/jobs", { source, status, limit: 1 })),
  );
  return answers.some(({ total }) => total > 0);
}

/** @param {string} path */
function copyBox(path) {
  async function copy(/** @type {Event} */ event) {
    await navigator.clipboard.writeText(path);
    update(inputOf(event), "Copied");
  }
  return h(
    "div.inline",
    h("input", { type: "text", readonly: true, value: path, "aria-label": "What to pick" }),
    button("Copy", copy),
  );
}

async function showExtensionSteps() {
  /** @type {{folder: string, firefox_zip: string, steps: Record<string, string[]>}} */
  const { folder, firefox_zip, steps } = await post("/extension");
  const browsers = Object.fromEntries(Object.keys(steps).map((names) => [names, names.split(",")[0]]));
  const body = h("div.stack");
  /** @param {string} browser */
  function show(browser) {
    const path = [folder, firefox_zip].find((path) => steps[browser].join().includes(path));
    update(
      body,
      segmented("Browser", browsers, browser, show),
      h("p.title", browser),
      h(
        "ol.instructions",
        steps[browser].map((step) => h("li", step)),
      ),
      path && copyBox(path),
    );
  }
  const all = Object.keys(browsers);
  show(all.find((names) => navigator.userAgent.includes(browsers[names])) ?? all[0]);
  dialog({ title: "Add the extension", body });
}

/** @returns {Promise<[done: boolean, title: string, words: string, control: (props: {class: string}) => Node][]>} */
async function steps() {
  const [tried, paired, uploaded, { folders }, autostart] = await Promise.all([
    hasWorked("page"),
    pairings(true),
    hasWorked("upload"),
    get("/folders"),
    get("/autostart"),
  ]);
  return [
    [
      tried,
      "Try a photo",
      "See the before and after, and what a face recogniser makes of it.",
      (props) => photoButton("Choose a photo", tryPhoto, props),
    ],
    [
      paired.length > 0,
      "Add and pair the extension",
      "It swaps each photo that you upload for the protected one, before the site can read it.",
      (props) => button("Show me how", showExtensionSteps, props),
    ],
    [
      uploaded,
      "Make a test upload",
      "A practice page on this computer tells you whether it was given the protected copy.",
      (props) => h("a", { href: "upload-test.html", class: `button ${props.class}` }, "Open the test page"),
    ],
    [
      folders.some((/** @type {Folder} */ folder) => !folder.problem),
      "Watch a folder",
      "Photos that you save there are protected as they arrive.",
      (props) => button("Add a folder", addFolder, props),
    ],
    [
      autostart.on,
      "Start at login",
      "While Photoveil is not running, uploads are held and folders are not watched.",
      (props) => button(autostart.on ? "Turn off" : "Turn on", () => put("/autostart", { on: !autostart.on }), props),
    ],
  ];
}

/** @param {AbortSignal} until */
export const startScreen = (until) => [
  h(
    "div.column",
    h(
      "header.hero",
      h("h1", { tabindex: -1 }, "Welcome to Photoveil"),
      h("p", "Share your photos without feeding face search. Setting up takes about five minutes."),
      h(
        "ul",
        PROMISES.map(([name, words]) => h("li", icon(name), words)),
      ),
    ),
    live(until, ["jobs", "pairings", "folders", "autostart"], async () => {
      const all = await steps();
      const done = all.filter(([done]) => done).length;
      const next = all.findIndex(([done]) => !done);
      if (next < 0) endGuide();
      const items = all.map(([done, title, words, control], index) =>
        h(
          "li",
          { class: `row ${done ? "done" : index === next ? "next" : ""}` },
          h("span.step", done ? icon("check") : String(index + 1)),
          h("div.grow", h("h2.title", title, done && h("span.unseen", " (done)")), h("p.hint", words)),
          control({ class: index === next ? "primary" : "" }),
        ),
      );
      return [
        h(
          "div.tally",
          h("p.title", { role: "status" }, next < 0 ? "You are all set" : `${done} of ${all.length} done`),
          h("progress", { value: done, max: all.length, "aria-label": "Steps done" }),
          next >= 0 && h("a", { href: "#/try", onclick: endGuide }, "Skip the guide"),
        ),
        h("ol.card.rows.guide", items),
      ];
    }),
    limits(),
  ),
];

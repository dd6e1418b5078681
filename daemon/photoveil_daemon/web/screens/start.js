/** The first run: five steps, each ticked only by what the daemon has seen. */

import { get, post, put } from "../api.js";
import { live } from "../live.js";
import { addFolder } from "../parts/folder-setup.js";
import { pairings } from "../parts/pairing.js";
import { limits } from "../parts/scores.js";
import { button, heading, photoButton, segmented, textBox } from "../ui/controls.js";
import { dialog } from "../ui/dialogs.js";
import { h, update } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { tryPhoto } from "./try.js";

const OVER = "photoveil.guide-over";

export const guideIsOver = () => localStorage.getItem(OVER) !== null;

const endGuide = () => localStorage.setItem(OVER, "yes");

/** @param {string} source */
async function hasWorked(source) {
  const answers = await Promise.all(
    ["protected", "partial"].map((status) => get("/jobs", { source, status, limit: 1 })),
  );
  return answers.some(({ total }) => total > 0);
}

async function showExtensionSteps() {
  /** @type {{folder: string, steps: Record<string, string[]>}} */
  const { folder, steps } = await post("/extension");
  const names = Object.keys(steps);
  const body = h("div.stack");
  /** @param {string} browser */
  function show(browser) {
    const copy = async (/** @type {Event} */ event) => {
      const target = /** @type {HTMLElement} */ (event.currentTarget);
      await navigator.clipboard.writeText(folder);
      update(target, "Copied");
    };
    update(
      body,
      segmented("Browser", Object.fromEntries(names.map((name) => [name, name])), browser, show),
      h(
        "ol.instructions",
        steps[browser].map((step) => h("li", step)),
      ),
      browser === names[0] &&
        h(
          "div.inline",
          textBox("The extension's folder", folder, () => {}, { readonly: true }),
          button("Copy", copy),
        ),
    );
  }
  show(names.find((name) => navigator.userAgent.includes(name)) ?? names[0]);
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
      folders.length > 0,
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
    heading(
      "Welcome to Photoveil",
      "Share your photos without feeding face search. Setting up takes about five minutes.",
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
          control({ class: index === next ? "primary" : done ? "quiet" : "" }),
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

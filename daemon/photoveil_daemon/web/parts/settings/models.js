/** The models that are here, and the download of the recommended ones. */

import { get, post, queueChange, remove } from "../../api.js";
import { follow, live } from "../../live.js";
import { badge, button, folded, notice } from "../../shared/controls.js";
import { h, update } from "../../shared/dom.js";
import { row, toggle } from "../../ui/controls.js";
import { size } from "../../words.js";

/** @import {Download, Model} from "../../types.js" */

/** @type {Record<string, [import("../../shared/words.js").Tone, string]>} */
const STATES = {
  ready: ["good", "Ready"],
  missing: ["plain", "Not downloaded"],
  downloading: ["plain", "Downloading"],
  damaged: ["bad", "Damaged"],
};
/** @type {Record<string, string>} */
const ROLES = {
  cloak: "Makes the cloak",
  check: "Checks the cloak",
  detect: "Finds faces",
  hide: "Hides from image search",
  search: "A second image search, to check with",
};

const TOPICS = ["models", "download", "settings"];

const decline = () => queueChange(() => remove("/models/download"));

/** @param {Download} download @param {string} what @param {string} meanwhile @param {Node[]} buttons */
const progressNotice = ({ state, done, total }, what, meanwhile, ...buttons) =>
  state === "running" &&
  total > 0 &&
  notice(
    "plain",
    `Downloading ${what}: ${size(done)} of ${size(total)}. ${meanwhile}`,
    h("progress", { value: done, max: total, "aria-label": `Download of ${what}` }),
    ...buttons,
  );

/**
 * A message's later lines name each file's address and place.
 * @param {string} words
 * @param {Download} download
 * @param {() => Promise<unknown>} again
 */
function failure(words, { message }, again) {
  const lines = (message ?? "").split("\n").map((line) => h("p.path", line));
  const more = Boolean(message) && folded("Why, and how to install by hand", lines);
  return notice("warn", [words, more], button("Download again", again));
}

/**
 * The first start downloads the models without asking, so every screen shows the download and a button to decline it.
 * @param {AbortSignal} until
 */
export function downloadNotice(until) {
  const element = h("div.live");
  follow(until, TOPICS, async () => {
    /** @type {{download: Download, search_download: Download}} */
    const { download, search_download: search } = await get("/models");
    update(element, [
      progressNotice(
        download,
        "stronger face models",
        "You can use Photoveil meanwhile.",
        button("No thanks", decline),
      ),
      progressNotice(search, "the image search models", "Until they are here, a photo waits or needs a look."),
      search.state === "failed" &&
        failure("Hiding from image search lacks a model.", search, () => post("/models/search-download")),
    ]);
  });
  return element;
}

/** @param {AbortSignal} until */
export const modelList = (until) =>
  live(until, TOPICS, async () => {
    /** @type {{models: Model[], download: Download}} */
    const { models, download } = await get("/models");
    const pack = models.filter((model) => model.source === "pack");
    const bytes = pack.reduce((sum, model) => sum + model.bytes, 0);
    const wanted = download.state !== "declined";
    const fetchPack = () => queueChange(() => post("/models/download"));
    return [
      row(
        "Recommended models",
        `More face recognisers, to make and check cloaks with. A download of ${size(bytes)}; the built-in ones work without them.`,
        toggle("Recommended models", wanted, (on) => (on ? fetchPack() : decline())),
      ),
      wanted &&
        download.state !== "running" &&
        pack.some((model) => model.state !== "ready") &&
        failure("Some of them are missing or damaged.", download, fetchPack),
      folded(
        "All models",
        models.map(({ name, role, source, licence, bytes, state }) =>
          row(name, [ROLES[role], source, licence, size(bytes)].filter(Boolean).join(" · "), badge(...STATES[state])),
        ),
      ),
    ];
  });

/** The models that are here, and the download of the recommended ones. */

import { get, post, remove } from "../api.js";
import { follow, live } from "../live.js";
import { badge, button, folded, notice } from "../shared/controls.js";
import { h, update } from "../shared/dom.js";
import { row, toggle } from "../ui/controls.js";
import { size } from "../words.js";

/** @import {Download, Model} from "../types.js" */

/** @type {Record<string, [import("../shared/words.js").Tone, string]>} */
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
};

const TOPICS = ["models", "download", "settings"];

const decline = () => remove("/models/download");

/** The first start fetches the pack unasked, so every screen shows it, with a way out. @param {AbortSignal} until */
export function downloadNotice(until) {
  const element = h("div.live");
  follow(until, TOPICS, async () => {
    /** @type {Download} */
    const { state, done, total } = (await get("/models")).download;
    update(
      element,
      state === "running" &&
        notice(
          "plain",
          `Downloading stronger face models: ${size(done)} of ${size(total)}. You can use Photoveil meanwhile.`,
          h("progress", { value: done, max: total, "aria-label": "Download of the models" }),
          button("No thanks", decline),
        ),
    );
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
    const fetchPack = () => post("/models/download");
    return [
      row(
        "Recommended models",
        `A detector that finds more faces, and two more recognisers. A download of ${size(bytes)}; the built-in ones work without them.`,
        toggle("Recommended models", wanted, (on) => (on ? fetchPack() : decline())),
      ),
      wanted &&
        download.state !== "running" &&
        pack.some((model) => model.state !== "ready") &&
        notice("warn", download.message || "Some of them are missing or damaged.", button("Download again", fetchPack)),
      folded(
        "All models",
        models.map(({ name, role, source, licence, bytes, state }) =>
          row(name, [ROLES[role], source, licence, size(bytes)].filter(Boolean).join(" · "), badge(...STATES[state])),
        ),
      ),
    ];
  });

/** Acts as a web site, and tells from the bytes that it gets whether the extension replaced them. */

import { get } from "./api.js";
import { notice } from "./shared/controls.js";
import { Refusal, sha256 } from "./shared/daemon.js";
import { update } from "./shared/dom.js";

const input = /** @type {HTMLInputElement} */ (document.querySelector("input"));
let since = performance.timeOrigin / 1000;

/** @param {File} file */
async function checkUpload(file) {
  const { made } = await get(`/outputs/${await sha256(await file.arrayBuffer())}`);
  const { jobs } = await get("/jobs", { source: "upload", site: location.origin, since, limit: 1 });
  since = Date.now() / 1000;
  return made && jobs.length
    ? notice(jobs[0].tone, `It works: this page was given Photoveil's copy, not your original. ${jobs[0].summary}`)
    : notice(
        "bad",
        "This page was given the file just as you chose it. Check that the extension is added to this browser, paired and not paused, then reload this page.",
      );
}

async function showOutcome() {
  const file = input.files?.[0];
  if (!file) return;
  const outcome = await checkUpload(file).catch((error) => {
    if (error instanceof Refusal) return notice("bad", error.message);
    throw error;
  });
  update(/** @type {Element} */ (document.querySelector("#outcome")), outcome);
}

addEventListener("change", showOutcome);
showOutcome(); // A photo may have been chosen before this script had loaded.

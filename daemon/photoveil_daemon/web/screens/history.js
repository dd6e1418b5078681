/** What is being done, and what has been. */

import { get, post, remove, send } from "../api.js";
import { live } from "../live.js";
import { plot } from "../parts/plot.js";
import { askToRestore } from "../parts/restore.js";
import { limits, outcome, scores } from "../parts/scores.js";
import { badge, button, empty, heading, iconButton, row, select } from "../ui/controls.js";
import { confirmLoss, dialog, toast } from "../ui/dialogs.js";
import { download, h, inputOf } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { ACTIONS_DONE, count, detailOf, moment, nameOf, outcomeOf, SOURCES } from "../words.js";

/** @import {Job} from "../types.js" */

const PAGE = 25;
const QUEUED_SHOWN = 4;
const STATUSES = {
  "": "Any result",
  protected: "Protected or cleaned",
  partial: "Not fully protected",
  failed: "Failed",
};
const FACES = {
  "": "Any faces",
  ...Object.fromEntries(Object.entries(ACTIONS_DONE).map(([action, done]) => [action, `${done} faces`])),
};
const PERIODS = { "": "Any time", "1d": "Last 24 hours", "7d": "Last 7 days", "30d": "Last 30 days" };
const PRIVACY = {
  title: "Privacy",
  hint: "Likeness of each photo's most recognisable face. Lower is better.",
  lines: { similarity_before: "Before", similarity: "After" },
};
const QUALITY = {
  title: "Visual quality",
  hint: "How much each photo still looks like itself. Higher is better.",
  lines: { ssim: "After" },
  floor: 0.9,
};

/** @param {Job} job */
const originOf = (job) => job.site?.replace("https://", "") ?? SOURCES[job.source];

/** @param {Job} job */
function showJob(job) {
  const facts = { When: moment(job.created), From: job.input ?? originOf(job), "Saved as": job.output };
  const inFolder = job.source === "folder" && job.input;
  /** @param {() => unknown} action */
  const leaveFor = (action) => () => {
    details.close();
    return action();
  };
  async function retry() {
    await post(`/jobs/${job.id}/retry`);
    toast("good", `${nameOf(job)} will be tried again.`);
  }
  const details = dialog({
    title: nameOf(job),
    body: [
      outcome(job),
      h(
        "dl.facts",
        Object.entries(facts).map(([name, value]) => value && [h("dt", name), h("dd", value)]),
      ),
      inFolder &&
        job.input === job.output &&
        button(
          "Restore the original",
          leaveFor(() => askToRestore(inFolder)),
        ),
      inFolder && job.error && button("Try again", leaveFor(retry)),
      h("div.scores", scores(job)),
      !job.error && limits(),
    ],
  });
}

/** @param {Job} job */
const jobRow = (job) =>
  h(
    "tr",
    { key: job.id },
    h(
      "td.photo",
      button(nameOf(job), () => showJob(job), { class: "link" }),
      h("p.hint", detailOf(job)),
    ),
    h("td.result", badge(...outcomeOf(job))),
    h("td.muted", originOf(job)),
    h("td.muted.when", moment(job.created)),
  );

async function queue() {
  /** @type {{paused: boolean, jobs: Job[]}} */
  const { paused, jobs } = await get("/queue");
  const rows = jobs.slice(0, QUEUED_SHOWN).map((job) =>
    h(
      "div.live",
      { key: job.id },
      row(
        nameOf(job),
        originOf(job),
        job.state === "running"
          ? h("progress", { value: job.progress || null, "aria-label": "Progress" })
          : badge("plain", "Waiting"),
        iconButton("cross", `Cancel ${nameOf(job)}`, () => post(`/jobs/${job.id}/cancel`)),
      ),
    ),
  );
  return (
    (paused || jobs.length > 0) &&
    h(
      "section.card.rows",
      row(
        paused ? "Folders are paused" : `Working on ${count(jobs.length, "photo")}`,
        paused && "Uploads are still protected.",
        button(paused ? "Resume folders" : "Pause folders", () => post(`/queue/${paused ? "resume" : "pause"}`)),
      ),
      rows,
    )
  );
}

/** @param {AbortSignal} until */
export function historyScreen(until) {
  /** @type {Record<string, string>} */
  const chosen = {};
  let offset = 0;

  function filters() {
    const { days, ...rest } = Object.fromEntries(Object.entries(chosen).filter(([, value]) => value));
    return days ? { ...rest, since: Date.now() / 1000 - Number.parseInt(days, 10) * 86400 } : rest;
  }
  const filtered = () => Object.keys(filters()).length > 0;

  const filter = (/** @type {string} */ name) => (/** @type {string} */ value) => {
    chosen[name] = value;
    offset = 0;
    table.refresh();
    plots.refresh();
  };

  /** @param {number} pages */
  function turn(pages) {
    offset += pages * PAGE;
    table.refresh();
  }

  /** @param {string} format */
  async function exportAs(format) {
    const response = await send("GET", "/jobs/export", { query: { ...filters(), format } });
    download(await response.blob(), `photoveil-history.${format}`);
  }

  async function clear() {
    const query = filters();
    const { total } = await get("/jobs", { ...query, limit: 1 });
    const which = filtered() ? "Only those that match your filters go." : "The whole history goes.";
    confirmLoss(`Clear ${count(total, "record")}?`, `${which} Your photos and the vault stay.`, "Clear", () =>
      remove("/jobs", query),
    );
  }

  const plots = live(until, ["jobs"], async () => {
    const { points } = await get("/jobs/series", filters());
    return points.length > 0 && h("div.plots", plot(PRIVACY, points), plot(QUALITY, points));
  });

  const table = live(until, ["jobs"], async () => {
    /** @type {{jobs: Job[], total: number}} */
    const { jobs, total } = await get("/jobs", { ...filters(), limit: PAGE, offset });
    if (!jobs.length && offset > 0) turn(-offset / PAGE);
    if (!jobs.length) {
      return h(
        "div.card",
        filtered()
          ? empty("clock", "Nothing matches", "Try other filters.")
          : empty(
              "clock",
              "No photos yet",
              "Each photo that Photoveil handles is listed here with its scores. The photo itself is not kept.",
            ),
      );
    }
    return h(
      "div.card",
      h(
        "table.jobs",
        h(
          "thead",
          h(
            "tr",
            ["Photo", "Result", "From", "When"].map((title) => h("th", { scope: "col" }, title)),
          ),
        ),
        h("tbody", jobs.map(jobRow)),
      ),
      h(
        "div.pager",
        h("p.muted.grow", { role: "status" }, `${offset + 1}–${offset + jobs.length} of ${total.toLocaleString("en")}`),
        button("Newer", () => turn(-1), { disabled: offset === 0 }),
        button("Older", () => turn(1), { disabled: offset + PAGE >= total }),
      ),
    );
  });

  const search = (/** @type {Event} */ event) => filter("search")(inputOf(event).value.trim());
  return [
    heading(
      "History",
      "Every photo's scores, kept on this computer.",
      button([icon("download"), "Export CSV"], () => exportAs("csv")),
      button("Export JSON", () => exportAs("json")),
      button("Clear", clear),
    ),
    h(
      "div.filters",
      { role: "search" },
      h("input", {
        type: "search",
        "aria-label": "Search",
        placeholder: "Search names, folders and sites",
        oninput: search,
      }),
      select("Result", STATUSES, "", filter("status")),
      select("Faces", FACES, "", filter("faces")),
      select("Source", { "": "Any source", ...SOURCES }, "", filter("source")),
      select("Period", PERIODS, "", filter("days")),
    ),
    plots,
    live(until, ["queue", "status"], queue),
    table,
  ];
}

/** The queue, and the history of finished jobs. */

import { get, post, remove, send } from "../api.js";
import { live } from "../live.js";
import { originOf, showRecord } from "../parts/folders/record.js";
import { plot } from "../parts/plot.js";
import { progressOf } from "../parts/trial/protect.js";
import { badge, button, iconButton } from "../shared/controls.js";
import { h, inputOf, update } from "../shared/dom.js";
import { icon } from "../shared/icons.js";
import { DAY_SECONDS } from "../shared/time.js";
import { actionLabels, capital, count, headlineOf, nameOf } from "../shared/words.js";
import { download, empty, heading, keyedRow, row, select } from "../ui/controls.js";
import { confirmLoss } from "../ui/dialogs.js";
import { moment, OUTCOMES, SOURCES } from "../words.js";

/**
 * @import {Props} from "../shared/dom.js"
 * @import {Job} from "../shared/types.js"
 * @import {Recorded} from "../types.js"
 */

const PAGE = 25;
const QUEUED_SHOWN = 4;
const RESULTS = { "": "Any result", waiting: "Waits for your look", ...OUTCOMES };
const PERIODS = {
  "": "Any time",
  "1d": "Last 24 hours",
  "7d": "Last 7 days",
  "30d": "Last 30 days",
  range: "Between dates",
};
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

/** @param {Recorded} job */
const jobRow = (job) =>
  h(
    "tr",
    { key: job.id },
    h(
      "td.photo",
      button(nameOf(job), () => showRecord(job, job.file), { class: "link" }),
      h("p.hint", job.detail, " ", h("strong", job.now?.message)),
    ),
    h("td.result", badge(...headlineOf(job))),
    h("td.muted", originOf(job)),
    h("td.muted.when", moment(job.created)),
  );

/** The local midnight that starts this date, or a later one. @param {string} date */
function midnight(date, daysLater = 0) {
  const start = new Date(`${date}T00:00`);
  return start.setDate(start.getDate() + daysLater) / 1000;
}

/** The daemon's filters, from those in the address. @param {URLSearchParams} chosen */
function filtersOf(chosen) {
  const { search, outcome, faces, source, period, from, to } = Object.fromEntries(chosen);
  const times =
    period === "range"
      ? { since: from && midnight(from), until: to && midnight(to, 1) }
      : { since: period && Date.now() / 1000 - Number.parseInt(period, 10) * DAY_SECONDS };
  const result = outcome === "waiting" ? { waiting: "true" } : { outcome };
  return Object.fromEntries(
    Object.entries({ search: search?.trim(), ...result, faces, source, ...times }).filter(([, value]) => value),
  );
}

async function queue() {
  /** @type {{paused: boolean, jobs: Job[]}} */
  const { paused, jobs } = await get("/queue");
  const rows = jobs.slice(0, QUEUED_SHOWN).map((job) =>
    keyedRow(
      job.id,
      nameOf(job),
      originOf(job),
      job.state === "running" ? progressOf(job) : badge("plain", "Waiting"),
      iconButton("cross", `Cancel ${nameOf(job)}`, () => post(`/jobs/${job.id}/cancel`)),
    ),
  );
  return (
    (paused || jobs.length > 0) &&
    h(
      "section.card.rows",
      row(
        paused ? "Folders are paused" : `Working on ${count(jobs.length, "file")}`,
        paused && "Uploads are still protected.",
        button(paused ? "Resume folders" : "Pause folders", () => post(`/queue/${paused ? "resume" : "pause"}`)),
      ),
      rows,
    )
  );
}

/** @param {AbortSignal} until */
export function historyScreen(until) {
  // The filters are kept in the address, so that Back and a reload restore them.
  const chosen = new URLSearchParams(location.hash.split("?")[1]);
  const filters = () => filtersOf(chosen);
  const filtered = () => Object.keys(filters()).length > 0;
  const skipped = () => Math.max(0, Number(chosen.get("offset")) || 0);
  const controls = h("div.filters", { role: "search" });

  /** @param {string} name @param {string} value */
  function choose(name, value) {
    chosen.delete("offset");
    value ? chosen.set(name, value) : chosen.delete(name);
    history.replaceState(null, "", `#/history${chosen.size ? `?${chosen}` : ""}`);
    drawControls();
    table.refresh();
    if (name !== "offset") plots.refresh();
  }

  const turn = (/** @type {number} */ pages) => choose("offset", String(skipped() + pages * PAGE));

  function drawControls() {
    /** @param {string} label @param {string} name @param {Record<string, string>} choices */
    const pick = (label, name, choices) => select(label, choices, chosen.get(name), (value) => choose(name, value));
    /** @param {string} name @param {Props} props */
    const box = (name, props) =>
      h("input", {
        value: chosen.get(name),
        oninput: (/** @type {Event} */ event) => choose(name, inputOf(event).value),
        ...props,
      });
    update(
      controls,
      box("search", { type: "search", "aria-label": "Search", placeholder: "Search names, folders and sites" }),
      pick("Result", "outcome", RESULTS),
      pick("Faces", "faces", { "": "Any faces", ...actionLabels(({ done }) => `${capital(done)} faces`) }),
      pick("Source", "source", { "": "Any source", ...SOURCES }),
      pick("Period", "period", PERIODS),
      chosen.get("period") === "range" && [
        h("label.inline", "From", box("from", { type: "date" })),
        h("label.inline", "To", box("to", { type: "date" })),
      ],
    );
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

  const table = live(until, ["jobs", "folders", "vault"], async () => {
    const offset = skipped();
    /** @type {{jobs: Recorded[], total: number}} */
    const { jobs, total } = await get("/jobs", { ...filters(), limit: PAGE, offset });
    if (!jobs.length && offset > 0 && !until.aborted) choose("offset", "");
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

  drawControls();
  return [
    heading(
      "History",
      "Every photo's scores, kept on this computer.",
      button([icon("download"), "Export CSV"], () => exportAs("csv")),
      button("Export JSON", () => exportAs("json")),
      button("Clear", clear),
    ),
    controls,
    plots,
    live(until, ["queue", "status"], queue),
    table,
  ];
}

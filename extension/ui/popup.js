// The toolbar popup: the daemon's state, this site's rule, the pause, and recent jobs.

import { connect, problemOf, syncRules } from "../lib/daemon.js";
import { isSkipping, pausedUntil, setSkip, siteName, siteOf } from "../lib/sites.js";
import { button, byId, el, fill, segments } from "./dom.js";
import { ACTIONS, NOTICES, treatment, verdictOf } from "./words.js";

const RULES = { protect: "Protect", metadata: "Metadata only", ask: "Ask", off: "Off" };
/** The rules that protect. */
const FACE_RULES = { protect: "Faces as usual", anonymize: ACTIONS.anonymize, cover: ACTIONS.cover };
const ALL_SITES = { origins: ["http://*/*", "https://*/*"] };
const PAUSES = { "10 min": 10, "1 hour": 60 };
/** @type {Record<string, string>} */
const STATES = {
  unpaired: "Not connected",
  stranger: "Not connected",
  unreachable: "Not running",
  timeout: "No answer",
};

const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });
const [tabId, site] = [tab?.id ?? chrome.tabs.TAB_ID_NONE, siteOf(tab?.url)];

/** @typedef {{rules?: DaemonRules, jobs?: DaemonJob[], problem?: Problem}} DaemonState */

/** @type {DaemonState} */
let daemonState = {};

/** @param {Parameters<typeof syncRules>[0]} [change] */
async function load(change) {
  try {
    const daemon = await connect();
    const [rules, { jobs }, { problem }] = await Promise.all([
      syncRules(change),
      daemon.json("GET", "/jobs", { query: Object.entries({ limit: "3", source: "upload" }) }),
      daemon.json("GET", "/status"),
    ]);
    daemonState = { rules, jobs, problem };
  } catch (error) {
    daemonState = { problem: problemOf(error) };
  }
  await draw();
}

/** @param {import("./dom.js").Child[]} children */
const section = (...children) => el("section", "stack", ...children);

/**
 * @param {string} words
 * @param {import("./dom.js").Child} remedy
 */
const warning = (words, remedy) => section(el("div", "note warn", words, remedy));

/** @param {number} milliseconds */
const clock = (milliseconds) => new Date(milliseconds).toLocaleTimeString([], { timeStyle: "short" });

/** @param {Problem} problem */
function problemSection({ code, message }) {
  const remedy = ["unpaired", "stranger"].includes(code)
    ? button("Connect", () => chrome.runtime.openOptionsPage(), "link")
    : button("Check again", () => load(), "link");
  return warning(`${message} Photos are held meanwhile.`, remedy);
}

/** @param {DaemonRules} rules */
function ruleSection(rules) {
  const rule = rules.sites[site] ?? "protect";
  const meaning = { ask: "Each upload waits for your choice.", off: "Photos go to this site as they are." };
  const protects = rule === "protect" || rule === "anonymize" || rule === "cover";
  const choose = (/** @type {SiteRule} */ next) => load({ sites: { [site]: next === "protect" ? null : next } });
  return section(
    el("h2", "clip", siteName(site)),
    segments("This site", RULES, protects ? "protect" : rule, choose),
    protects && segments("Faces on this site", FACE_RULES, rule, choose),
    el("p", "quiet", rule === "ask" || rule === "off" ? meaning[rule] : treatment(rules, rule)),
  );
}

/**
 * @param {number} until
 * @param {boolean} skipping
 */
function pauseSection(until, skipping) {
  const pause = (/** @type {number} */ end) => chrome.storage.local.set({ pausedUntil: end }).then(draw);
  const skip = () => setSkip(tabId, site, !skipping).then(draw);
  const row = (/** @type {string} */ words, /** @type {HTMLElement[]} */ ...buttons) =>
    el("div", "row", el("span", "grow", words), ...buttons);
  if (until)
    return section(
      row(
        `Paused on all sites until ${clock(until)}`,
        button("Resume", () => pause(0), "primary"),
      ),
    );
  const pauses = Object.entries(PAUSES).map(([label, minutes]) =>
    button(label, () => pause(Date.now() + minutes * 60_000)),
  );
  return section(
    site &&
      (skipping
        ? row("The next upload goes as it is", button("Undo", skip))
        : row("Passport or ID?", button("Skip the next upload", skip))),
    row("Pause on all sites", ...pauses),
  );
}

/** @param {DaemonJob} job */
function jobRow(job) {
  const when = new Date(job.created * 1000).toLocaleString([], {
    weekday: "short",
    hour: "numeric",
    minute: "2-digit",
  });
  return el(
    "li",
    { className: "row", title: job.summary },
    el(
      "div",
      "grow",
      el("p", "clip", job.name ?? "A photo"),
      el("p", "quiet clip", job.site && `${siteName(job.site)} · `, when),
    ),
    el("span", `pill ${job.status === "protected" ? "good" : "warn"}`, verdictOf(job).title),
  );
}

async function draw() {
  const { rules, jobs, problem } = daemonState;
  const [until, skipping, waiting, badge, everywhere] = await Promise.all([
    pausedUntil(),
    isSkipping(tabId, site),
    chrome.runtime.sendMessage({ type: "isWaiting", tabId }),
    site && chrome.action.getBadgeText({ tabId }),
    chrome.permissions.contains(ALL_SITES),
  ]);
  const state = until
    ? "Paused"
    : problem
      ? (STATES[problem.code] ?? "Needs attention")
      : rules
        ? "Running"
        : "Checking…";
  fill(byId("state"), el("span", `pill ${state === "Running" ? "good" : "warn"}`, state));
  const popOut = () => chrome.runtime.sendMessage({ type: "popOut", tabId });
  fill(
    byId("sections"),
    problem && problemSection(problem),
    !everywhere &&
      warning(
        "The browser keeps Photoveil off some sites, where photos go unprotected.",
        button("Allow it on all sites", () => chrome.permissions.request(ALL_SITES).then(draw), "link"),
      ),
    waiting && warning("An upload is under way in this tab.", button("Show it", popOut, "link")),
    badge === "!" &&
      warning(
        NOTICES.late.text,
        button("Reload", () => chrome.tabs.reload(tabId).then(close), "link"),
      ),
    rules && site && ruleSection(rules),
    pauseSection(until, skipping),
    jobs?.length && section(el("h3", "", "Recent uploads"), el("ul", "stack", ...jobs.map(jobRow))),
  );
  const openPage = async () => (await connect()).request("POST", "/open");
  fill(
    byId("footer"),
    rules && button("History and settings", openPage, "link"),
    button("Connection", () => chrome.runtime.openOptionsPage(), "link"),
  );
}

await draw();
await load();

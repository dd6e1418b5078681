// Who may ask for what. A content script lives in a site's process, so it can hand in photos and nothing else:
// choices come only from the extension's own pages.

import { connect, syncRules } from "../lib/daemon.js";
import { armedSkip, optionsOf, pausedUntil, siteOf, takeSkip } from "../lib/sites.js";
import { clearShelf } from "../shared/spool.js";
import { screenOf, screens } from "./screen.js";
import { coverOpenTabs, flagLateTab, showBadge } from "./toolbar.js";

/** @param {chrome.runtime.MessageSender} [sender] */
const isOwnPage = (sender) => sender?.url?.startsWith(chrome.runtime.getURL("ui/"));

/** @param {chrome.runtime.MessageSender} [sender] */
function placeOf({ tab, origin } = {}) {
  const tabId = tab?.id ?? chrome.tabs.TAB_ID_NONE; // a frame in a side panel has no tab, and gets a window
  return { tabId, site: siteOf(tab?.url) || siteOf(origin), incognito: Boolean(tab?.incognito) };
}

/** @param {chrome.runtime.Port} port */
function acceptUpload(port) {
  const from = placeOf(port.sender);
  /** @type {import("./upload.js").Upload | undefined} */
  let upload;
  let connected = true;
  port.onMessage.addListener((message) => {
    if (upload) upload.receive(message);
    else upload = screenOf(from.tabId).add(message, from, (answer) => connected && port.postMessage(answer));
  });
  port.onDisconnect.addListener(() => {
    void chrome.runtime.lastError; // a page that went into the browser's cache
    connected = false;
    upload?.abandon();
  });
}

/** Has the daemon load its models while the user looks for the photo. @param {string} site */
async function warmUp(site) {
  const { sites } = await syncRules();
  await (await connect()).request("POST", "/warm", { query: optionsOf(sites[site]) });
}

/** A skip is in sight for as long as it is armed. Where we step aside, no upload could use it up, so it ends. */
async function showSkip() {
  const [skip, paused, { offSites }] = await Promise.all([
    armedSkip(),
    pausedUntil(),
    chrome.storage.local.get("offSites"),
  ]);
  if (!skip) return;
  if (paused || /** @type {string[] | undefined} */ (offSites)?.includes(skip.site)) takeSkip(skip.tabId, skip.site);
  else screenOf(skip.tabId).showSkip(skip.site);
}

chrome.runtime.onConnect.addListener((port) => {
  if (port.name === "upload") return acceptUpload(port);
  const screen = isOwnPage(port.sender) && [...screens.values()].find(({ key }) => key === port.name);
  if (screen) screen.attach(port);
  else port.disconnect();
});

chrome.runtime.onMessage.addListener(({ type, tabId, notice, typed }, sender, respond) => {
  const from = placeOf(sender);
  if (type === "notice") screenOf(from.tabId).notify(notice, from.site, typed);
  if (type === "otherFiles") takeSkip(from.tabId, from.site);
  if (type === "picking") warmUp(from.site).catch(() => {}); // the upload itself will say what is wrong
  if (type === "late" && sender.tab?.id) flagLateTab(sender.tab.id);
  if (type === "refreshRules") syncRules().catch(() => {}); // without the daemon, the last rules stand
  const screen = isOwnPage(sender) ? screens.get(tabId) : undefined;
  if (type === "popOut") screen?.open("card");
  respond([...(screen?.uploads.keys() ?? [])].some(({ state }) => state !== "done"));
});

chrome.runtime.onInstalled.addListener(async ({ reason }) => {
  if (reason === "install" && !(await chrome.storage.local.get("token")).token) chrome.runtime.openOptionsPage();
});
chrome.runtime.onStartup.addListener(showBadge);
chrome.storage.local.onChanged.addListener(showBadge);
chrome.storage.onChanged.addListener(showSkip);
chrome.runtime.onStartup.addListener(() => clearShelf(""));
chrome.tabs.onRemoved.addListener((tabId) => {
  screens.get(tabId)?.close();
  clearShelf(`${tabId}.`); // until now, the page may have been reading its videos
});
chrome.alarms.onAlarm.addListener(showBadge);

showBadge();
showSkip();
coverOpenTabs();

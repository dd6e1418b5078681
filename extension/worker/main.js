// Routes messages by their sender. A content script runs in a site's process, so it may only hand in photos. The user's
// choices are accepted only from the extension's own pages.

import { connect, syncRules } from "../lib/daemon.js";
import { activeSkip, optionsOf, pausedUntil, siteOf, takeSkip } from "../lib/sites.js";
import { deleteResults } from "../shared/spool.js";
import { screenOf, screens } from "./screen.js";
import { flagLateTab, injectIntoOpenTabs, showBadge } from "./toolbar.js";

/** @param {chrome.runtime.MessageSender} [sender] */
const isOwnPage = (sender) => sender?.url?.startsWith(chrome.runtime.getURL("ui/"));

/** @param {chrome.runtime.MessageSender} [sender] */
function placeOf({ tab, origin } = {}) {
  // A frame in a side panel has no tab, so its card opens in a window.
  const tabId = tab?.id ?? chrome.tabs.TAB_ID_NONE;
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
    void chrome.runtime.lastError; // This error is expected when a page goes into the back/forward cache.
    connected = false;
    upload?.abandon();
  });
}

/** Has the daemon load its models while the user looks for the photo. @param {string} site */
async function warmUp(site) {
  const { sites } = await syncRules();
  await (await connect()).request("POST", "/warm", { query: optionsOf(sites[site]) });
}

/**
 * Shows the skip for as long as it is set. If Photoveil is paused or off for the site, no upload could use it up, so it
 * is ended.
 */
async function showSkip() {
  const [skip, paused, { offSites }] = await Promise.all([
    activeSkip(),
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
  if (type === "picking") warmUp(from.site).catch(() => {}); // The upload itself will report what is wrong.
  if (type === "late" && sender.tab?.id) flagLateTab(sender.tab.id);
  if (type === "refreshRules") syncRules().catch(() => {}); // Without the daemon, the last known rules stay in force.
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
chrome.runtime.onStartup.addListener(() => deleteResults(""));
chrome.tabs.onRemoved.addListener((tabId) => {
  screens.get(tabId)?.close();
  deleteResults(`${tabId}.`); // Until now, the page may have been reading its videos.
});
chrome.alarms.onAlarm.addListener(showBadge);

showBadge();
showSkip();
injectIntoOpenTabs();

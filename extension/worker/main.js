// Who may ask for what. A content script lives in a site's process, so it can hand in photos and nothing else:
// choices come only from the extension's own pages.

import { syncRules } from "../lib/daemon.js";
import { siteOf } from "../lib/sites.js";
import { screens, TabScreen } from "./screen.js";
import { coverOpenTabs, flagLateTab, showBadge } from "./toolbar.js";

/** @param {chrome.runtime.MessageSender} [sender] */
const isOwnPage = (sender) => sender?.url?.startsWith(chrome.runtime.getURL("ui/"));

/** @param {chrome.runtime.Port} port */
function acceptUpload(port) {
  const { tab, origin } = port.sender ?? {};
  const tabId = tab?.id ?? chrome.tabs.TAB_ID_NONE; // a frame in a side panel has no tab, and gets a window
  const from = { tabId, site: siteOf(tab?.url) || siteOf(origin), incognito: Boolean(tab?.incognito) };
  port.onMessage.addListener((/** @type {UploadRequest} */ request) => {
    let connected = true;
    const screen = screens.get(tabId) ?? new TabScreen(tabId);
    const upload = screen.add(request, from, (answers) => connected && port.postMessage({ answers }));
    port.onDisconnect.addListener(() => {
      connected = false;
      upload.choose({ type: "cancel" });
    });
  });
}

chrome.runtime.onConnect.addListener((port) => {
  if (port.name === "upload") return acceptUpload(port);
  const screen = isOwnPage(port.sender) && [...screens.values()].find(({ key }) => key === port.name);
  if (screen) screen.attach(port);
  else port.disconnect();
});

chrome.runtime.onMessage.addListener(({ type, tabId }, sender, respond) => {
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
chrome.alarms.onAlarm.addListener(showBadge);

showBadge();
coverOpenTabs();

// Sets the badge on the toolbar icon, and injects the scripts into tabs that were open before the extension started.

import { pausedUntil } from "../lib/sites.js";

export async function showBadge() {
  const [until, { token }] = await Promise.all([pausedUntil(), chrome.storage.local.get("token")]);
  const [text, title] = until ? ["off", "Photoveil is paused"] : token ? ["", "Photoveil"] : ["?", "Connect Photoveil"];
  await chrome.action.setBadgeBackgroundColor({ color: "#b45309" });
  await chrome.action.setBadgeText({ text });
  await chrome.action.setTitle({ title });
  if (until) await chrome.alarms.create("pause", { when: until + 1 });
}

/**
 * The browser clears the flag when the tab loads a page.
 * @param {number} tabId
 */
export function flagLateTab(tabId) {
  chrome.action.setBadgeText({ tabId, text: "!" });
  chrome.action.setTitle({ tabId, title: "Reload this tab for Photoveil to cover it fully" });
}

/** @param {number} tabId */
async function injectIntoTab(tabId) {
  const probes = await chrome.scripting.executeScript({
    target: { tabId, allFrames: true },
    func: () => typeof protect === "function",
  });
  const target = { tabId, frameIds: probes.filter(({ result }) => !result).map(({ frameId }) => frameId) };
  if (!target.frameIds.length) return;
  const [page, content] = chrome.runtime.getManifest().content_scripts ?? [];
  await chrome.scripting.executeScript({ target, files: page.js ?? [], world: "MAIN" });
  await chrome.scripting.executeScript({ target, files: content.js ?? [] });
}

/** Runs once after each install, update or enabling, since all three empty the session storage. */
export async function injectIntoOpenTabs() {
  if ((await chrome.storage.session.get("injected")).injected) return;
  await chrome.storage.session.set({ injected: true });
  const tabs = await chrome.tabs.query({ url: ["http://*/*", "https://*/*", "file:///*"], discarded: false });
  await Promise.all(tabs.map(({ id = -1 }) => injectIntoTab(id).catch(() => flagLateTab(id))));
}

// The connection from a card or a review to the worker.

const parameters = new URLSearchParams(location.search);
const port = chrome.runtime.connect({ name: parameters.get("key") ?? "" });

export const inOwnWindow = parameters.has("window");
export const uploadId = parameters.get("id") ?? "";
export const onMessage = port.onMessage;

/** @param {ScreenRequest} request */
export function send(request) {
  port.postMessage(request);
}

export async function closeWindow() {
  if (inOwnWindow) chrome.tabs.remove(Number((await chrome.tabs.getCurrent())?.id));
}

port.onDisconnect.addListener(closeWindow);

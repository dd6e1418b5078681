// Pairing: ask the daemon for a token, show the code, and wait for the user to confirm it on the daemon's page.

import { connect, Daemon, DEFAULT_PORT, problemOf, syncRules } from "../lib/daemon.js";
import { keyOfToken, Refusal } from "../shared/daemon.js";
import { byId, h, update } from "../shared/dom.js";
import { sleep } from "../shared/time.js";

const POLL_MS = 700;
/** Once the user has chosen Connect, a late answer about the earlier connection must not take the code away. */
let pairing = false;
const port = /** @type {HTMLInputElement} */ (byId("port"));

/**
 * @param {string} title
 * @param {string} text
 * @param {{code?: string, action?: string, suggested?: boolean, problem?: string}} more
 */
function show(title, text, { code, action, suggested, problem }) {
  update(byId("step"), h("h1", title), h("p.muted", text), code && h("p.code", code));
  Object.assign(byId("problem"), { hidden: !problem, textContent: problem });
  Object.assign(byId("connect"), { textContent: action, className: suggested ? "primary" : "" });
  byId("form").hidden = !action;
}

/** @param {string} [problem] */
function showConnectForm(problem) {
  const text =
    "Photoveil protects your photos on this computer, before a site sees them. Connect this browser to it once, and uploads take care of themselves.";
  show("Connect this browser", text, { action: "Connect", suggested: true, problem });
}

function showConnected() {
  const text =
    "Upload photos as you always do. Each is swapped for a protected copy, and a small card tells you what was done. Pin the toolbar icon to set a rule for a site, or to pause.";
  show("You’re connected", text, { action: "Connect again" });
}

async function pair() {
  const daemonUrl = `http://127.0.0.1:${port.value}`;
  const name = navigator.userAgent.includes("Firefox") ? "Firefox" : "Chrome or another Chromium browser";
  /** @type {{token?: string}} */
  const { token: earlier } = await chrome.storage.local.get("token");
  const query = { replaces: earlier ? await keyOfToken(earlier.trim()) : null };
  const { code, token } = await new Daemon(daemonUrl).json("POST", "/pairings", { json: { name }, query });
  show(
    "Confirm on Photoveil’s page",
    "Its page now asks whether to trust this browser. Confirm if it shows this number.",
    { code },
  );
  for (;;) {
    await sleep(POLL_MS);
    try {
      await new Daemon(daemonUrl, token).request("GET", "/status");
      break;
    } catch (error) {
      if (problemOf(error).code === "unauthorized")
        throw new Refusal("declined", "It was declined, or not confirmed in time.");
      if (problemOf(error).code !== "pairing_pending") throw error;
    }
  }
  await chrome.storage.local.set({ daemonUrl, token });
  await syncRules();
}

byId("form").onsubmit = (event) => {
  event.preventDefault();
  pairing = true;
  pair().then(showConnected, (error) => {
    const { code, message } = problemOf(error);
    if (code !== "unreachable") return showConnectForm(message);
    showConnectForm(
      `Nothing answers on port ${port.value}. Start Photoveil, or enter the port from the address of its page.`,
    );
    /** @type {HTMLDetailsElement} */ (port.closest("details")).open = true;
  });
};

/** @type {{daemonUrl?: string}} */
const { daemonUrl } = await chrome.storage.local.get("daemonUrl");
port.value = daemonUrl ? new URL(daemonUrl).port : String(DEFAULT_PORT);
showConnectForm();
if (daemonUrl) {
  connect().then(
    () => pairing || showConnected(),
    (error) => pairing || showConnectForm(problemOf(error).message),
  );
}

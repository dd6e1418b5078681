// The frame that holds the card, in a tab's top frame. The card is a page of the extension, which the site cannot read.

const OVERLAY_STYLE = `position: fixed; inset: 16px 16px auto auto; margin: 0; padding: 0; border: 0; height: 1px;
  width: min(372px, 100vw - 32px); max-height: calc(100vh - 32px); border-radius: 14px; background: none;`;
const OVERLAY_SHADOW = "0 0 0 1px #80808040, 0 2px 6px #0000001a, 0 14px 40px #00000038";

/** Shows the card for as long as the worker keeps the port open.
 * @param {chrome.runtime.Port} port */
function showOverlay(port) {
  const host = document.createElement("div");
  host.style.cssText = "all: initial !important; display: contents !important";
  const frame = Object.assign(document.createElement("iframe"), { title: "Photoveil", popover: "manual" });
  frame.style.cssText = OVERLAY_STYLE;
  host.attachShadow({ mode: "closed" }).append(frame);
  /** @type {Element | null} */
  let focusedBefore = null;

  // All outside a modal dialog is inert, so the card moves into one. It also returns if the page sweeps it away.
  function place() {
    const focused = document.activeElement && innermost(document.activeElement, (root) => root.activeElement);
    const home = host.parentElement?.matches(":modal") ? host.parentElement : null;
    const parent = focused?.closest("dialog:modal") ?? home ?? document.querySelector("dialog:modal");
    if (host.parentNode !== (parent ?? document.documentElement) || !host.isConnected) {
      (parent ?? document.documentElement).append(host);
    }
    if (!frame.matches(":popover-open")) frame.showPopover();
  }

  function returnFocus() {
    if (document.activeElement === host) /** @type {HTMLElement | null} */ (focusedBefore)?.focus();
  }

  const placing = setInterval(() => frame.src && place(), 500);
  port.onMessage.addListener(({ url, height, focus }) => {
    if (document.activeElement !== host) focusedBefore = document.activeElement;
    if (url) {
      frame.src = url;
      place();
    }
    if (height) Object.assign(frame.style, { height: `${height}px`, boxShadow: OVERLAY_SHADOW });
    if (focus) frame.focus();
    if (focus === false) returnFocus();
  });
  port.onDisconnect.addListener(() => {
    clearInterval(placing);
    returnFocus();
    host.remove();
  });
}

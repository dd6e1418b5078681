// Buttons that let something go unprotected. The site around the card can hide it, cover it, or slide it under the
// pointer. So they work only once the browser says that the card has been fully visible for a moment, and otherwise
// reopen the card in a window of its own. Firefox cannot tell what covers a frame, so there only the delay applies.

import { button } from "../shared/controls.js";
import { inOwnWindow, send } from "./screen-port.js";

const IN_VIEW_MS = 500;
const COVERED_MS = 2000;
const VISIBLE_SHARE = 0.95;
/** The browser tracks visibility only with at least this delay. */
const OBSERVER_DELAY_MS = 100;

let inView = inOwnWindow;
let timer = 0;

/** @param {boolean} disabled */
function disable(disabled) {
  for (const release of document.querySelectorAll("button.release")) {
    /** @type {HTMLButtonElement} */ (release).disabled = disabled;
  }
}

/** Call it when the buttons have changed: a click that was aimed at the old ones must not land on these. */
export function disableBriefly() {
  disable(true);
  clearTimeout(timer);
  timer = setTimeout(() => disable(false), inView ? IN_VIEW_MS : COVERED_MS);
}

/**
 * @param {string} label
 * @param {() => ScreenRequest} request
 */
export function releaseButton(label, request, className = "") {
  const release = (/** @type {Event} */ event) => event.isTrusted && send(inView ? request() : { type: "popOut" });
  return button(label, release, { key: label, class: `release ${className}` });
}

if (!inOwnWindow) {
  const watch = (/** @type {IntersectionObserverEntry[]} */ entries) => {
    const { intersectionRatio, isVisible = true } = entries[entries.length - 1];
    inView = intersectionRatio > VISIBLE_SHARE && isVisible;
    disableBriefly();
  };
  new IntersectionObserver(watch, {
    threshold: VISIBLE_SHARE,
    trackVisibility: true,
    delay: OBSERVER_DELAY_MS,
  }).observe(document.body);
}

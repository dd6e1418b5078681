// Puts the listeners in place, before any of the page's. Nothing more runs until the user does something.

/** @param {PageTransitionEvent} event */
function onPageShow({ persisted }) {
  if (persisted) readSwitches().then(recheckIfOff);
}

function listen() {
  listenForHolds();
  listenToForms(window);
  addEventListener("dragstart", markOwnDrag, true);
  addEventListener("drop", onDrop, true);
  addEventListener("paste", onPaste, true);
  addEventListener("pageshow", onPageShow, true);
  addEventListener("focus", holdFocusAfterPicker, true);
  addEventListener("focus", recheckIfOff);
  addEventListener("dragenter", recheckIfOff, true);
}

/**
 * A listener for a question from page/wrap.js, whose answer is yes when the event is cancelled.
 * @param {(event: Event) => void} [act]
 */
const whenOn = (act) => (/** @type {Event} */ event) => {
  if (!isOn()) return;
  event.preventDefault();
  act?.(event);
};

listen();
openBridge({
  reopened: listen,
  on: whenOn(),
  tree: whenOn((event) => listenToForms(relatedTargetOf(event))),
  folder: whenOn(() => navigator.userActivation.isActive && notify("folder")),
  clipboard: whenOn((event) => {
    const carrier = relatedTargetOf(event);
    readClipboard(carrier).catch(() => cancelPick(carrier));
  }),
});
readSwitches().then(recheckIfOff);
chrome.storage.local.onChanged.addListener(readSwitches);
chrome.runtime.onConnect.addListener((port) => (port.name === "card" ? layer().showCard(port) : joinWait(port)));
if (startedLate) tellWorker({ type: "late" });

// Makes the page wait, as it does for a file dialog: it gets no input until it has the photo. What the user types,
// pastes or drops meanwhile is queued behind the photo, and replayed in order.

/**
 * The page needs a moment with a photo before it is ready for more, and may upload it before it takes an Enter. So each
 * step is replayed with the delay that it really had after the photo, within these bounds.
 */
const PAUSE_MS = { least: 200, most: 400, mostBeforeSending: 2000 };
const WAITING = "The page is waiting for Photoveil. What you type is kept. Esc cancels.";
const REFUSED = "The page did not get that click. Click again once it has your file.";

/** @typedef {{act: () => unknown, at: number, most: number}} Step */

class Wait {
  /** @type {Step[]} */
  steps = [];
  /**
   * The page has missed a photo or a click, so its state is not what the user expects. Text is still typed, but Enter
   * is dropped.
   */
  outOfSync = false;
  /**
   * The page may not show the chat or form that the user means, so later photos are delivered only if the user
   * confirms.
   */
  targetUncertain = false;
  missedEnter = false;
  /** Typed text that no field was there to take. */
  unplaced = "";
  /** Ends the upload that is being waited for. */
  cancel = () => {};
  focusCard = () => {};
  /** @type {string | null} */
  #typed = null;
  #words = WAITING;
  #photo = { asked: 0, given: -Infinity };

  async run() {
    try {
      layer().showOverlay();
      this.#show();
      for (; this.steps.length; this.steps.shift()) {
        const { act, at, most } = this.steps[0];
        const pause = Math.min(Math.max(at - this.#photo.asked, PAUSE_MS.least), most);
        await scheduler.postTask(() => {}, { delay: Math.max(0, this.#photo.given + pause - performance.now()) });
        layer().blocksPointer = true;
        await restoreCaret().then(act).catch(console.error);
      }
    } finally {
      wait = null; // Whatever happens, the page takes input again.
    }
    layer().hideOverlay();
    if (this.missedEnter) notify("enter");
    if (this.unplaced.trim() && !hasPasswordField()) notify("unplaced", this.unplaced);
  }

  /** Call it from the step that waited for a photo. @param {boolean} arrived */
  settle(arrived) {
    this.outOfSync ||= !arrived;
    this.#photo = { asked: this.steps[0].at, given: arrived ? performance.now() : -Infinity };
    this.cancel = () => {};
  }

  /** @param {(typed: string) => string} change */
  echo(change) {
    this.#typed = change(this.#typed ?? "");
    this.#show();
  }

  refuseClick() {
    this.#words = REFUSED;
    this.#show();
    enqueue(() => Object.assign(this, { outOfSync: true, targetUncertain: true }));
  }

  #show() {
    layer().showText(this.#words, this.#typed);
  }
}

/** @type {Wait | null} */
let wait = null;

/**
 * Runs `act` after everything that the user did before it. Meanwhile the page waits.
 * @param {(wait: Wait) => unknown} act
 */
function enqueue(act, most = PAUSE_MS.most) {
  const mine = wait ?? new Wait();
  wait = mine;
  if (mine.steps.push({ act: () => act(mine), at: performance.now(), most }) === 1) mine.run();
}

/** The uploads of this frame. @type {Set<string>} */
const ownUploads = new Set();

/**
 * Every frame of the tab waits for an upload, since any of them may have the focus.
 * @param {chrome.runtime.Port} port
 */
function joinWait(port) {
  /** @type {Promise<boolean>} */
  const ended = new Promise((resolve) => {
    port.onMessage.addListener(({ arrived }) => arrived !== undefined && resolve(arrived));
    port.onDisconnect.addListener(() => resolve(false));
  });
  port.onMessage.addListener(({ upload }) => {
    if (!upload) return;
    const focusCard = () => port.postMessage({ type: "focusCard" });
    if (ownUploads.has(upload)) return wait && Object.assign(wait, { focusCard });
    enqueue(async (wait) => {
      Object.assign(wait, { focusCard, cancel: () => port.postMessage({ type: "cancel" }) });
      layer().blocksPointer = false; // Otherwise the frame with the upload could not see where the user clicks.
      wait.settle(await ended);
      await restoreCaret();
    });
  });
}

// The wait. Protection is the last step of a file dialog, and as modal: until the page has the photo it takes no input.
// What the user types, pastes or drops meanwhile stands in line behind the photo, and is acted out in that order.

/** The page needs a moment with a photo before it is ready for what follows, and may upload it before it takes an
 * Enter. So a step comes as long after the photo as it really did, within these bounds. */
const PAUSE_MS = { least: 200, most: 400, mostBeforeSending: 2000 };
const WAITING = "The page is waiting for Photoveil. What you type is kept. Esc cancels.";
const REFUSED = "The page did not get that click. Click again once it has your file.";

/** @typedef {{act: () => unknown, at: number, most: number}} Step */

class Wait {
  /** @type {Step[]} */
  steps = [];
  /** The page has missed a photo or a click, so it is not as the user thinks. Text is still typed, but nothing sent. */
  astray = false;
  /** It may not even show the chat or form that the user means, so later photos ask before they go. */
  elsewhere = false;
  missedEnter = false;
  /** Text that found no field. */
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
      layer().lowerVeil();
      this.#show();
      for (; this.steps.length; this.steps.shift()) {
        const { act, at, most } = this.steps[0];
        const pause = Math.min(Math.max(at - this.#photo.asked, PAUSE_MS.least), most);
        await scheduler.postTask(() => {}, { delay: Math.max(0, this.#photo.given + pause - performance.now()) });
        layer().solid = true;
        await returnCaret().then(act).catch(console.error);
      }
    } finally {
      wait = null; // whatever happens, the page takes input again
    }
    layer().liftVeil();
    if (this.missedEnter) notify("enter");
    if (this.unplaced.trim() && !asksForPassword()) notify("unplaced", this.unplaced);
  }

  /** Call it from the step that waited for a photo. @param {boolean} arrived */
  settle(arrived) {
    this.astray ||= !arrived;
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
    inTurn(() => Object.assign(this, { astray: true, elsewhere: true }));
  }

  #show() {
    layer().say(this.#words, this.#typed);
  }
}

/** @type {Wait | null} */
let wait = null;

/**
 * Does this after all that the user did before it. Meanwhile the page waits.
 * @param {(wait: Wait) => unknown} act
 */
function inTurn(act, most = PAUSE_MS.most) {
  const mine = wait ?? new Wait();
  wait = mine;
  if (mine.steps.push({ act: () => act(mine), at: performance.now(), most }) === 1) mine.run();
}

/** The uploads of this frame. @type {Set<string>} */
const ownUploads = new Set();

/** Every frame of the tab waits for an upload: the keyboard may be in any of them.
 * @param {chrome.runtime.Port} port */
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
    inTurn(async (wait) => {
      Object.assign(wait, { focusCard, cancel: () => port.postMessage({ type: "cancel" }) });
      layer().solid = false; // or the frame with the upload would not see where the user clicks
      wait.settle(await ended);
      await returnCaret();
    });
  });
}

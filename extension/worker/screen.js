// What the user sees of one tab's uploads: the card over the page, and the windows that it opens.

import { pageAddress } from "../lib/daemon.js";
import { activeSkip, setSkip } from "../lib/sites.js";
import { picturesOf } from "./job.js";
import { Upload } from "./upload.js";

/** The card loads at the first tick, so that it does not compete with the photo on its way to the daemon. */
const TICK_MS = 300;
const VERDICT_MS = 8000;
const FIRST_VERDICT_MS = 20_000;
/** How long a failure is shown, for a user who has walked away. */
const MISSED_MS = 60 * 60_000;
const LASTING_NOTICES = ["changed", "enter", "unplaced", "unreadable"];
/** If the card has not loaded in the page after this time, it opens in a window instead. */
const CARD_TIMEOUT_MS = 8000;
const WINDOW_SIZES = { card: { width: 400, height: 520 }, review: { width: 1180, height: 780 } };

/** @type {Map<number, TabScreen>} */
export const screens = new Map();

/** @param {number} tabId */
export const screenOf = (tabId) => screens.get(tabId) ?? new TabScreen(tabId);

class TabScreen {
  /**
   * A page can embed the card's address too, but the card stays empty without this key, which the page cannot learn.
   */
  key = crypto.randomUUID();
  /** Each upload, with the time at which its verdict goes away. @type {Map<Upload, number>} */
  uploads = new Map();
  /** Each notice, with the time at which it goes away. @type {Map<NoticeView, number>} */
  #notices = new Map();
  /** A port to all of the tab's frames, for each upload that they wait for. @type {Map<Upload, chrome.runtime.Port>} */
  #waits = new Map();
  /** @type {Set<chrome.runtime.Port>} */
  #ports = new Set();
  /** @type {chrome.runtime.Port | undefined} */
  #overlay;
  /** @type {Map<string, Promise<chrome.windows.Window | undefined>>} */
  #windows = new Map();
  /** @type {WeakMap<Upload, UploadState>} */
  #shown = new WeakMap();
  #site = "";
  /** @type {string | undefined} */
  #skipping;
  #hovered = false;
  #cardSeen = Date.now();
  #ticking = setInterval(() => this.#tick(), TICK_MS);

  /** @param {number} tabId */
  constructor(tabId) {
    this.tabId = tabId;
    screens.set(tabId, this);
  }

  /**
   * @param {UploadRequest} request
   * @param {Upload["from"]} from
   * @param {Upload["post"]} post
   */
  add(request, from, post) {
    const upload = new Upload(request, from, post, () => this.#changed(upload));
    this.uploads.set(upload, Infinity);
    this.#site = from.site;
    for (const old of this.#notices.keys()) if (!old.typed) this.#notices.delete(old);
    if (this.tabId !== chrome.tabs.TAB_ID_NONE) this.#makeFramesWait(upload, request.id);
    upload.start();
    return upload;
  }

  /**
   * @param {Notice} notice
   * @param {string} site
   * @param {string} [typed]
   */
  notify(notice, site, typed) {
    for (const old of this.#notices.keys()) if (old.notice === notice && !old.typed) this.#notices.delete(old);
    const until = Date.now() + (LASTING_NOTICES.includes(notice) ? MISSED_MS : VERDICT_MS);
    this.#notices.set({ id: crypto.randomUUID(), notice, site, typed }, until);
    this.#publish();
  }

  /** @param {string} [site] */
  showSkip(site) {
    if (site === this.#skipping) return;
    this.#skipping = site;
    this.#publish();
  }

  /** @param {chrome.runtime.Port} port The port of a card or a review. */
  attach(port) {
    this.#ports.add(port);
    port.onDisconnect.addListener(() => {
      this.#ports.delete(port);
      this.#hovered = false;
    });
    port.onMessage.addListener((request) => this.#handle(request, port));
    this.#publish();
  }

  /**
   * Opens one of our pages in a window of its own, which no site can cover or move.
   * @param {keyof typeof WINDOW_SIZES} page
   */
  async open(page, id = "") {
    const url = `${this.#address(page)}&window&id=${id}`;
    const create = () => chrome.windows.create({ url, type: "popup", ...WINDOW_SIZES[page] });
    const earlier = this.#windows.get(url);
    const raised = earlier?.then((window) => chrome.windows.update(Number(window?.id), { focused: true }));
    this.#windows.set(url, raised?.catch(create) ?? create());
  }

  close() {
    clearInterval(this.#ticking);
    if (screens.get(this.tabId) === this) screens.delete(this.tabId);
    for (const port of [this.#overlay, ...this.#ports]) port?.disconnect();
    this.#overlay = undefined;
    this.#ports.clear();
  }

  /** @param {string} page */
  #address(page) {
    return chrome.runtime.getURL(`ui/${page}.html?key=${this.key}`);
  }

  /**
   * @param {ScreenRequest} request
   * @param {chrome.runtime.Port} port
   */
  async #handle(request, port) {
    const upload = [...this.uploads.keys()].find(({ id }) => "id" in request && id === request.id);
    switch (request.type) {
      case "size":
        return this.#overlay?.postMessage({ height: request.height });
      case "hover":
        this.#hovered = request.on;
        return;
      case "popOut":
        return this.open("card");
      case "connect":
        return chrome.runtime.openOptionsPage();
      case "enroll":
        return chrome.tabs.create({ url: await pageAddress("#/settings?add-person") });
      case "skip":
        return setSkip(this.tabId, this.#site, request.on);
      case "dismiss":
        if (upload?.state === "done") this.uploads.delete(upload);
        for (const notice of this.#notices.keys()) if (notice.id === request.id) this.#notices.delete(notice);
        return this.#publish();
      case "photo": {
        const photo = upload?.photos[Number(request.index)];
        const result = photo?.result;
        const pictures = result && photo.video ? await picturesOf(result.job) : undefined;
        if (!this.#ports.has(port)) return;
        return port.postMessage({ photo: { job: result?.job.id, before: photo?.blob, after: result?.blob, pictures } });
      }
      default:
        upload?.choose(request);
        if (request.type === "review" && upload?.state === "review") this.open("review", upload.id);
    }
  }

  /** @param {Upload} upload */
  #changed(upload) {
    if (this.#shown.get(upload) !== upload.state) {
      this.#shown.set(upload, upload.state);
      if (upload.state === "cancelled") this.uploads.delete(upload);
      if (upload.state === "done")
        this.uploads.set(upload, Date.now() + (upload.first ? FIRST_VERDICT_MS : VERDICT_MS));
      if (upload.state === "missed") this.uploads.set(upload, Date.now() + MISSED_MS);
      if (upload.state === "review") this.open("review", upload.id);
      if (!upload.pageWaits) this.#releaseFrames(upload);
    }
    this.#publish();
  }

  /**
   * @param {Upload} upload
   * @param {string} id The id by which the upload's own frame knows it.
   */
  #makeFramesWait(upload, id) {
    const port = chrome.tabs.connect(this.tabId, { name: "wait" });
    this.#waits.set(upload, port);
    port.onDisconnect.addListener(() => {
      void chrome.runtime.lastError; // This error is expected when the page has been closed.
      this.#waits.delete(upload);
    });
    port.onMessage.addListener(({ type }) => {
      if (type === "cancel") upload.choose({ type });
      if (type === "focusCard") this.#overlay?.postMessage({ focus: true });
    });
    port.postMessage({ upload: id });
  }

  /** @param {Upload} upload */
  #releaseFrames(upload) {
    const port = this.#waits.get(upload);
    this.#waits.delete(upload);
    port?.postMessage({ arrived: upload.state === "done" });
    port?.disconnect();
  }

  #publish() {
    if (!this.uploads.size && !this.#notices.size && !this.#skipping) return this.close();
    const uploads = [...this.uploads.keys()].map((upload) => upload.view());
    /** @type {ScreenView} */
    const view = { uploads, notices: [...this.#notices.keys()], skipping: this.#skipping };
    for (const port of this.#ports) port.postMessage({ view });
  }

  async #tick() {
    // The card is shown again after a navigation, since many forms submit as soon as they have a file.
    if (!this.#overlay && this.tabId !== chrome.tabs.TAB_ID_NONE) this.#showCard();
    if (this.#ports.size) this.#cardSeen = Date.now();
    if (Date.now() - this.#cardSeen > CARD_TIMEOUT_MS && [...this.uploads.keys()].some((one) => one.waitsForUser)) {
      this.#cardSeen = Infinity;
      this.open("card");
    }
    // Any extension call keeps the worker alive, which would otherwise be stopped after 30 s of waiting.
    const skip = await activeSkip();
    this.showSkip(skip?.tabId === this.tabId ? skip.site : undefined);
    if (this.#hovered) return;
    for (const shown of /** @type {Map<unknown, number>[]} */ ([this.uploads, this.#notices])) {
      for (const [one, until] of shown) if (until < Date.now() && shown.delete(one)) this.#publish();
    }
  }

  #showCard() {
    this.#overlay = chrome.tabs.connect(this.tabId, { name: "card", frameId: 0 });
    this.#overlay.onDisconnect.addListener(() => {
      void chrome.runtime.lastError; // A page that is still loading does not answer yet.
      this.#overlay = undefined;
    });
    this.#overlay.postMessage({ url: this.#address("card") });
  }
}

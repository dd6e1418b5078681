// One pick, drop or paste: its photos are protected together, held together, and handed back together.

import { connect, problemOf, syncRules } from "../lib/daemon.js";
import { isFirstUpload, isSkipping, optionsOf, pausedUntil, setSkip } from "../lib/sites.js";
import { NO_WISH, queryOf } from "../shared/editor/wish.js";
import { runJob } from "./job.js";
import { outgoingName } from "./names.js";

/** The daemon runs one job at a time. A second lane keeps the next photo ready. */
const LANES = 2;
const WATCH_MS = 1500;
/** So that a photo that breaks the connection every time ends up with the user. */
const RESUMES = 3;
const DAEMON_AWAY = ["unreachable", "timeout", "unpaired", "stranger"];

/** A click that was meant for an earlier state must do nothing. @type {Record<UploadState, UploadChoice["type"][]>} */
const CHOICES = {
  asking: ["protect", "metadata", "review", "original", "cancel"],
  working: ["review", "wish", "original", "cancel"],
  held: ["retry", "review", "wish", "send", "cancel"],
  review: ["review", "wish", "approve", "cancel"],
  done: [],
  cancelled: [],
};

/**
 * @typedef {object} Photo
 * @property {Blob} blob
 * @property {string} name
 * @property {number} progress
 * @property {Wish} wish
 * @property {boolean} [allowed] The user chose to send it in spite of its problem or its verdict.
 * @property {{blob: Blob, job: Job}} [result]
 * @property {Problem} [problem]
 */

export class Upload {
  id = crypto.randomUUID();
  /** @type {UploadState} */
  state = "working";
  first = false;
  /** Nothing is sent before the user has approved it in the review. */
  reviewing = false;
  /** @type {string | undefined} */
  #rule;
  /** @type {DaemonRules | undefined} */
  #rules;
  #run = new AbortController();
  #resumes = RESUMES;

  /**
   * @param {UploadRequest} request
   * @param {{tabId: number, site: string, incognito: boolean}} from
   * @param {(answers: UploadAnswer[] | null) => void} answer
   * @param {() => void} changed
   */
  constructor({ photos, notices }, from, answer, changed) {
    /** @type {Photo[]} */
    this.photos = photos.map(({ blob, name }) => ({ blob, name, progress: 0, wish: NO_WISH }));
    this.notices = notices;
    this.from = from;
    this.answer = answer;
    this.changed = changed;
  }

  get waitsForUser() {
    return ["asking", "held", "review"].includes(this.state);
  }

  async start() {
    const { tabId, site, incognito } = this.from;
    if (!this.photos.length || (await pausedUntil())) return this.#deliver();
    if (await isSkipping(tabId, site)) {
      await setSkip(tabId, site, false);
      this.#rules = await syncRules().catch(() => undefined); // for the neutral names
      return this.#deliver();
    }
    this.first = !incognito && (await isFirstUpload(site));
    if (this.state === "working") await this.#work();
  }

  /** @param {UploadChoice} choice */
  choose(choice) {
    if (!CHOICES[this.state].includes(choice.type)) return;
    const held = this.photos.filter((photo) => this.#isHeld(photo));
    switch (choice.type) {
      case "cancel":
        this.#enter("cancelled");
        return this.answer(null);
      case "original":
        for (const photo of this.photos) photo.result = undefined;
        return this.#deliver();
      case "approve":
        return this.#deliver();
      case "send":
        for (const photo of held) photo.allowed = true;
        if (choice.forGood) this.#accept(held.flatMap((photo) => photo.result?.job.reasons ?? []));
        return this.#settle();
      case "review":
        this.reviewing = true;
        if (this.state === "held") return this.#settle();
        if (this.state !== "asking") return this.changed();
        this.#rule = "protect";
        break;
      case "protect":
      case "metadata":
        this.#rule = choice.type;
        break;
      case "retry":
        for (const photo of held) photo.result = undefined;
        break;
      case "wish":
        for (const [index, wish] of choice.wishes)
          Object.assign(this.photos[index], { result: undefined, allowed: false, wish });
    }
    this.#work();
  }

  /** @returns {UploadView} */
  view() {
    const { id, state, first, reviewing, notices, photos } = this;
    return {
      id,
      state,
      first,
      reviewing,
      notices,
      site: this.from.site,
      rules: this.#rules,
      rule: this.#rule,
      progress: photos.reduce((sum, photo) => sum + (photo.result ? 1 : photo.progress), 0) / (photos.length || 1),
      photos: photos.map((photo) => ({
        name: photo.name,
        job: photo.result?.job,
        problem: photo.problem,
        held: this.#isHeld(photo),
        wish: photo.wish,
      })),
    };
  }

  /** Stops whatever the last state was doing.
   * @param {UploadState} state */
  #enter(state) {
    this.#run.abort();
    this.#run = new AbortController();
    this.state = state;
    this.changed();
    return this.#run.signal;
  }

  /** In a review the user sees each verdict, so there only a photo without one is in the way.
   * @param {Photo} photo */
  #isHeld({ allowed, result }) {
    return !allowed && (!result || (result.job.hold === "partial" && !this.reviewing));
  }

  async #work() {
    const todo = this.photos.filter((photo) => !photo.result && !(photo.allowed && photo.problem));
    for (const photo of todo) Object.assign(photo, { progress: 0, problem: undefined, allowed: false });
    const signal = this.#enter("working");
    try {
      this.#rules = await syncRules();
    } catch (error) {
      if (signal.aborted) return;
      for (const photo of todo) photo.problem = problemOf(error);
      return this.#settle();
    }
    if (signal.aborted) return;
    this.#rule ??= this.#rules.sites[this.from.site] ?? "protect";
    this.reviewing ||= this.#rules.review;
    if (this.#rule === "off") return this.#deliver();
    if (this.#rule === "ask") return this.#enter("asking");
    this.changed();
    const queue = todo.values();
    const lane = async () => {
      for (const photo of queue) if (!signal.aborted) await this.#protect(photo, signal);
    };
    await Promise.all(Array.from({ length: LANES }, lane));
    if (!signal.aborted) this.#settle();
  }

  /**
   * @param {Photo} photo
   * @param {AbortSignal} signal
   */
  async #protect(photo, signal) {
    const { site, incognito } = this.from;
    const options = {
      ...optionsOf(this.#rule),
      ...queryOf(photo.wish),
      ...(!incognito && { name: photo.name, site: site || null }),
    };
    const outcome = await runJob(photo.blob, options, signal, (progress) => {
      photo.progress = progress;
      this.changed();
    }).then(
      (result) => ({ result }),
      (error) => ({ problem: problemOf(error) }),
    );
    if (signal.aborted) return;
    Object.assign(photo, outcome);
    this.changed();
  }

  #settle() {
    const held = this.photos.filter((photo) => this.#isHeld(photo));
    if (held.length) {
      const signal = this.#enter("held");
      if (held.some(({ problem }) => DAEMON_AWAY.includes(problem?.code ?? ""))) this.#resumeWhenBack(signal);
    } else if (this.reviewing && this.photos.some((photo) => photo.result)) {
      this.#enter("review");
    } else {
      this.#deliver();
    }
  }

  /** @param {AbortSignal} signal */
  async #resumeWhenBack(signal) {
    while (this.#resumes && !signal.aborted) {
      await new Promise((resolve) => setTimeout(resolve, WATCH_MS));
      const daemon = await connect().catch(() => null);
      if (daemon && !signal.aborted) {
        this.#resumes--;
        this.#work();
      }
    }
  }

  /** @param {string[]} reasons */
  async #accept(reasons) {
    const { accepted_reasons } = await syncRules();
    await syncRules({ accepted_reasons: [...new Set([...accepted_reasons, ...reasons])] });
  }

  /** A photo that has no result by now goes as the original. */
  #deliver() {
    if (this.state === "cancelled") return;
    this.answer(
      this.photos.map(({ name, blob, result }, index) => ({
        blob: result?.blob,
        name: outgoingName(name, blob, result?.blob, this.#rules?.neutral_names ? index + 1 : undefined),
      })),
    );
    this.#enter("done");
  }
}

/** One photo or video in the editor, and the latest result for it. Download gives only a file that holds what is shown. */

import { badge, button, notice } from "../shared/controls.js";
import { Refusal } from "../shared/daemon.js";
import { h, keepingFocus, update } from "../shared/dom.js";
import { Editor } from "../shared/editor/editor.js";
import { outcome } from "../shared/editor/verdict.js";
import { queryOf } from "../shared/editor/wish.js";
import { icon } from "../shared/icons.js";
import { clearShelf } from "../shared/spool.js";
import { outcomeOf, stageOf } from "../shared/words.js";
import { toast } from "../ui/dialogs.js";
import { Film } from "./film.js";
import { picture, progressOf, protect, save, trackPictures } from "./protect.js";
import { remember, remembered, signatureOf } from "./remembered.js";
import { limits, measurements, scores } from "./scores.js";

/**
 * @import {Wish} from "../shared/editor/wish.js"
 * @import {Progress} from "./protect.js"
 * @typedef {{stop: AbortController, job?: Progress}} Work
 */

/** Faults that another try would only meet again. */
const FILES_OWN = ["empty", "not_an_image", "damaged", "unsupported_format", "too_large"];

export class Trial {
  #file;
  #film;
  #signature = "";
  #editor = new Editor((wish) => this.#follow(wish));
  /** @type {Blob | undefined} The file of the editor's result. */
  #result;
  /** @type {Work | null} */
  #work = null;
  /** @type {Refusal | undefined} */
  #problem;
  #downloaded = false;

  #bar = h("div.bar");
  #panel = h("div.card.panel");
  #bench = h("div.card.workbench", this.#editor.stage, this.#bar);
  #limits = limits();
  element = h("div.trial", h("div.stack", this.#bench, this.#limits), this.#panel);

  /** @param {File} file @param {File} [film] if it is a Live Photo */
  constructor(file, film) {
    this.#file = file;
    this.#film = film && new Film(film);
    if (this.#film) this.#bench.after(this.#film.element);
    this.#run();
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    if (this.element.isConnected && !document.querySelector("dialog")) this.#editor.key(event);
  }

  close() {
    this.#stop();
    this.#editor.close();
    this.#film?.close();
    this.#dropResult();
  }

  /** One that was downloaded may still be on its way out, and is left to expire. */
  #dropResult() {
    const id = this.#editor.made?.job.id;
    if (id && !this.#downloaded && this.#editor.made?.job.video) clearShelf(id);
    this.#downloaded = false;
  }

  #stop() {
    this.#work?.stop.abort();
    this.#work = null;
    this.#draw();
  }

  /** @param {Wish} wish */
  #follow(wish) {
    remember(this.#file.name, this.#signature, wish);
    this.#problem = undefined;
    if (this.#editor.applied) this.#stop();
    else this.#run();
  }

  async #run() {
    this.#work?.stop.abort();
    /** @type {Work} */
    const work = { stop: new AbortController() };
    this.#work = work;
    this.#problem = undefined;
    this.#draw();
    try {
      if (!this.#signature) await this.#recall();
      await this.#make(work);
    } catch (error) {
      if (work.stop.signal.aborted) return;
      if (!(error instanceof Refusal)) throw error;
      this.#problem = error;
    } finally {
      if (this.#work === work) this.#stop();
    }
  }

  async #recall() {
    this.#signature = await signatureOf(this.#file).catch(() => {
      throw new Refusal("unreadable", "The file could not be read. It may have been moved or changed.");
    });
    const earlier = remembered();
    if (earlier?.signature !== this.#signature) return;
    this.#editor.wish = earlier.wish;
    toast("good", "Your choices for this file are back.");
  }

  /** @param {Work} work */
  async #make(work) {
    const [file, editor, { signal }] = [this.#file, this.#editor, work.stop];
    const { wish } = editor;
    const showOriginal = async () => {
      const original = await picture(file, signal);
      signal.throwIfAborted();
      editor.showOriginal(original);
    };
    // The type comes from the name, so whether it is a video, or is refused, is for the job to say.
    if (!editor.made && !editor.hasOriginal && file.type.startsWith("image/")) await showOriginal().catch(() => {});
    const onProgress = (/** @type {Progress} */ job) => {
      work.job = job;
      this.#draw();
    };
    const { job, result } = await protect(file, { ...queryOf(wish), live: this.#film && true }, signal, onProgress);
    await this.#film?.follow(job, wish, signal, onProgress);
    if (!job.video && !editor.hasOriginal) await showOriginal();
    const shown = await (job.video ? trackPictures(job, signal) : picture(result, signal));
    signal.throwIfAborted();
    if (Array.isArray(shown)) editor.showVideo(result, job.faces, shown);
    else editor.showPhoto(shown);
    this.#dropResult();
    editor.made = { job, wish };
    this.#result = result;
  }

  #download() {
    const [{ made, applied }, result] = [this.#editor, this.#result];
    if (!made || !applied || !result) return;
    this.#downloaded = true;
    save(this.#file, { job: made.job, result });
  }

  #status() {
    const { made, applied } = this.#editor;
    if (this.#work) {
      const { job } = this.#work;
      const cancel = button("Cancel", () => this.#stop());
      return h(
        "div.stack.working",
        h("div.spread", h("h2", job?.state === "queued" && !job.stage ? "Waiting its turn…" : "Protecting…"), cancel),
        progressOf(job),
        h("p.hint", { "aria-live": "off" }, stageOf(job?.stage, job?.progress) || "Starting…"),
      );
    }
    if (made && applied) return outcome(made.job);
    const cause = this.#problem?.message ?? "Cancelled.";
    const again = button("Try again", () => this.#run(), { class: "primary" });
    if (!made)
      return notice(this.#problem ? "bad" : "plain", cause, !FILES_OWN.includes(this.#problem?.code ?? "") && again);
    return notice(
      this.#problem ? "bad" : "warn",
      `${cause} Your latest choices are kept, but are not in the file, so it cannot be downloaded.`,
      h(
        "div.actions",
        again,
        button("Drop them", () => this.#editor.ask(made.wish)),
      ),
    );
  }

  #draw() {
    const editor = this.#editor;
    const job = editor.made?.job;
    const ready = !this.#work && editor.applied && job;
    const doubtful = ready && ready.outcome === "needs_a_look";
    const { next, findings } = editor.draw(job && ((face) => measurements(job, face)));
    if (job) this.#film?.draw({ job, wish: editor.wish, ask: (wish) => editor.ask(wish) }, Boolean(ready));
    this.#limits.hidden = Boolean(job?.video);
    editor.stage.hidden = !editor.hasOriginal && !job && !this.#work;
    editor.stage.classList.toggle("outdated", Boolean(job) && !ready);
    update(
      this.#bar,
      h("p.grow.title.file.clip", { title: this.#file.name }, this.#file.name),
      job && editor.undoButtons(),
      h(
        "div.inline.delivery",
        ready ? badge(...outcomeOf(ready)) : this.#work ? badge("plain", "Working…") : badge("warn", "Not ready"),
        button([icon("download"), doubtful ? "Download anyway" : "Download"], () => this.#download(), {
          class: doubtful ? null : "primary",
          disabled: !ready,
        }),
      ),
    );
    const unavailable = ready && ready.retrieval?.verdict === "unavailable";
    const again = unavailable && button("Try the download again", () => this.#run());
    keepingFocus(this.#panel, () =>
      update(
        this.#panel,
        h("div.verdict", h("div.stack", { role: "status" }, this.#status()), ready && next, again),
        h(ready ? "div.scores" : "div.scores.stale", job && scores(job, findings)),
      ),
    );
  }
}

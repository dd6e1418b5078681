/** Try a photo: protect it, look closely, change your mind, download. */

import { picture, progressOf, protect } from "../parts/protect.js";
import { limits, scores } from "../parts/scores.js";
import { button, notice } from "../shared/controls.js";
import { Refusal } from "../shared/daemon.js";
import { h, update } from "../shared/dom.js";
import { outcome, photoControls, remedies } from "../shared/editor/faces.js";
import { Viewer } from "../shared/editor/viewer.js";
import { NO_WISH, queryOf } from "../shared/editor/wish.js";
import { icon } from "../shared/icons.js";
import { download, dropzone, heading, photoButton } from "../ui/controls.js";
import { toast } from "../ui/dialogs.js";

/**
 * @import {Result} from "../parts/protect.js"
 * @import {Wish} from "../shared/editor/wish.js"
 * @import {Job} from "../shared/types.js"
 */

/** The screen's content outlives a visit to another screen, so that a result is still there on return. */
const stage = h("div.live");
/** @type {Trial | null} */
let trial = null;

/** One photo, and the latest result for it. */
class Trial {
  #file;
  /** @type {Viewer | null} */
  #viewer = null;
  /** @type {Result & {wish: Wish} | null} */
  #result = null;
  /** @type {{wish: Wish, stop: AbortController, job?: Job} | null} */
  #work = null;
  #problem = "";

  #picture = h("div.picture", h("div.frame"));
  #bar = h("div.bar");
  #panel = h("div.card.panel");
  element = h("div.trial", h("div.stack", h("div.card.workbench", this.#picture, this.#bar), limits()), this.#panel);

  /** @param {File} file */
  constructor(file) {
    this.#file = file;
    this.#run(NO_WISH);
  }

  /** While work is under way the controls show what was asked; otherwise, what the result was made with. */
  get #wish() {
    return this.#work?.wish ?? this.#result?.wish ?? NO_WISH;
  }

  cancel() {
    this.#work?.stop.abort();
    this.#work = null;
    this.#draw();
  }

  /** @param {Wish} wish */
  async #run(wish) {
    this.#work?.stop.abort();
    /** @type {{wish: Wish, stop: AbortController, job?: Job}} */
    const work = { wish, stop: new AbortController() };
    const { signal } = work.stop;
    this.#work = work;
    this.#problem = "";
    this.#draw();
    try {
      if (!this.#viewer) {
        const before = await picture(this.#file, signal);
        signal.throwIfAborted();
        this.#viewer = new Viewer(before);
        this.#picture.replaceChildren(this.#viewer.element);
      }
      const result = await protect(this.#file, queryOf(wish), signal, (job) => {
        work.job = job;
        this.#draw();
      });
      this.#result = { ...result, wish };
      this.#viewer.compareWith(result.after);
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof Refusal)) throw error;
      this.#problem = error.message;
    } finally {
      if (this.#work === work) this.cancel();
    }
  }

  #download() {
    if (!this.#result) return;
    const { photo, job } = this.#result;
    const ending = job.format === "jpeg" ? "jpg" : job.format;
    download(photo, `${this.#file.name.replace(/\.[^.]*$/, "")}.protected.${ending}`);
  }

  #status() {
    if (this.#work) {
      const { job } = this.#work;
      return h(
        "div.stack.working",
        h(
          "div.spread",
          h("h2", job?.state === "queued" ? "Waiting its turn…" : "Protecting…"),
          button("Cancel", () => this.cancel()),
        ),
        progressOf(job),
      );
    }
    const again = !this.#result && button("Try again", () => this.#run(this.#wish));
    return [
      this.#problem ? notice("bad", this.#problem, again) : again && notice("plain", "Cancelled.", again),
      this.#result && outcome(this.#result.job),
    ];
  }

  #draw() {
    const job = this.#result?.job;
    const editing = job && { job, wish: this.#wish, ask: (/** @type {Wish} */ wish) => this.#run(wish) };
    const doubtful = job?.outcome === "needs_a_look";
    this.#picture.hidden = !this.#viewer && !this.#work;
    this.#viewer?.mark(job?.faces ?? [], editing);
    update(
      this.#bar,
      h("p.grow.title.file.clip", { title: this.#file.name }, this.#file.name),
      h("div.live", editing && photoControls(editing)),
      button([icon("download"), doubtful ? "Download anyway" : "Download"], () => this.#download(), {
        class: doubtful ? null : "primary",
        disabled: !job || this.#work !== null,
      }),
    );
    update(
      this.#panel,
      h("div.verdict", h("div.stack", { role: "status" }, this.#status()), editing && !this.#work && remedies(editing)),
      h(this.#work ? "div.scores.stale" : "div.scores", job && scores(job, { editing, viewer: this.#viewer })),
    );
  }
}

/** @param {File[]} files */
export function tryPhoto(files) {
  if (files.length > 1)
    toast("plain", `This screen takes one photo at a time, so only ${files[0].name} is used. For many, add a folder.`);
  trial?.cancel();
  trial = new Trial(files[0]);
  stage.replaceChildren(
    heading(
      "Try a photo",
      "Drag the line to compare. Click a face to choose what is done to it.",
      photoButton([icon("photo"), "Another photo"], tryPhoto),
    ),
    trial.element,
  );
  location.hash = "#/try";
}

export function tryScreen() {
  if (!trial) {
    stage.replaceChildren(
      heading("Try a photo", "See what Photoveil changes, and what it measures."),
      dropzone("Drop a photo here", tryPhoto),
      limits(),
    );
  }
  return [stage];
}

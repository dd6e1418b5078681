/** Try a photo: protect it, look closely, change your mind, download. */

import { get, Refusal, send } from "../api.js";
import { follow } from "../live.js";
import { pictureOf } from "../parts/pictures.js";
import { limits, outcome, scores } from "../parts/scores.js";
import { Viewer } from "../parts/viewer.js";
import { button, empty, heading, notice, photoButton, segmented } from "../ui/controls.js";
import { toast } from "../ui/dialogs.js";
import { download, h, update } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { ACTIONS, STRENGTHS } from "../words.js";

/**
 * @import {Box, Face, Job} from "../types.js"
 * @typedef {{strength?: string, faces?: string, choices: {box: Box, action: string}[]}} Wish
 */

/** The screen's content outlives a visit to another screen, so that a result is still there on return. */
const stage = h("div.live");
/** @type {Trial | null} */
let trial = null;

/** @param {Box} a @param {Box} b */
function sameFace(a, b) {
  const [width, height] = [0, 1].map((axis) =>
    Math.max(0, Math.min(a[axis] + a[axis + 2], b[axis] + b[axis + 2]) - Math.max(a[axis], b[axis])),
  );
  return width * height > 0.7 * Math.min(a[2] * a[3], b[2] * b[3]);
}

/** One photo, and the latest result for it. */
class Trial {
  #file;
  /** @type {Viewer | null} */
  #viewer = null;
  /** @type {{wish: Wish, job: Job, photo: Blob} | null} */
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
    this.#run({ choices: [] });
  }

  /** While work is under way the controls show what was asked; otherwise, what the result was made with. */
  get #wish() {
    return this.#work?.wish ?? this.#result?.wish ?? { choices: [] };
  }

  cancel() {
    this.#work?.stop.abort();
    this.#work = null;
    this.#draw();
  }

  /** @param {Box} box @param {string} action */
  #choose(box, action) {
    const others = this.#wish.choices.filter((choice) => !sameFace(choice.box, box));
    this.#run({ ...this.#wish, choices: [...others, { box, action }] });
  }

  /** @param {Wish} wish */
  async #run(wish) {
    this.#work?.stop.abort();
    /** @type {{wish: Wish, stop: AbortController, job?: Job}} */
    const work = { wish, stop: new AbortController() };
    const [{ signal }, id] = [work.stop, crypto.randomUUID()];
    this.#work = work;
    this.#problem = "";
    this.#draw();
    try {
      if (!this.#viewer) {
        const before = await pictureOf(this.#file, signal);
        signal.throwIfAborted();
        this.#viewer = new Viewer(before, (box, action) => this.#choose(box, action));
        this.#picture.replaceChildren(this.#viewer.element);
      }
      follow(signal, ["queue"], async () => {
        work.job = (await get("/queue")).jobs.find((/** @type {Job} */ job) => job.id === id) ?? work.job;
        this.#draw();
      });
      const face = wish.choices.map(({ box, action }) => [...box, action].join());
      const query = {
        job: id,
        source: "page",
        name: this.#file.name,
        strength: wish.strength,
        faces: wish.faces,
        face,
      };
      const photo = await (await send("POST", "/protect", { body: this.#file, query, signal })).blob();
      const [job, after] = await Promise.all([get(`/jobs/${id}`), pictureOf(photo, signal)]);
      signal.throwIfAborted();
      this.#result = { wish, job, photo };
      this.#viewer.show(after, job.faces);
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
        h("progress", { value: job?.progress || null, "aria-label": "Progress" }),
      );
    }
    const again = !this.#result && button("Try again", () => this.#run(this.#wish));
    return [
      this.#problem ? notice("bad", this.#problem, again) : again && notice("plain", "Cancelled.", again),
      this.#result && outcome(this.#result.job),
    ];
  }

  /** @param {Face} face */
  #actionOf(face) {
    return (this.#work?.wish.choices.find((choice) => sameFace(choice.box, face.box)) ?? face).action;
  }

  /** @param {Face} face @param {number} index */
  #faceControls(face, index) {
    return (
      face.frame === 0 &&
      segmented(`Action for face ${index + 1}`, ACTIONS, this.#actionOf(face), (action) =>
        this.#choose(face.box, action),
      )
    );
  }

  /** So that a crowd need not be clicked face by face. @param {Face[]} faces */
  #allFacesControls(faces) {
    const wish = this.#wish;
    const [first, ...others] = faces.map((face) => this.#actionOf(face));
    const choose = (/** @type {string} */ action) =>
      this.#run({
        ...wish,
        // This reaches an animation's later frames. With `keep` no face would be looked for, and so none listed.
        faces: action === "keep" ? undefined : action,
        choices: faces.flatMap(({ box, frame }) => (frame ? [] : { box, action })),
      });
    return h(
      "section.score",
      h("h3", "All faces"),
      segmented("Action for all faces", ACTIONS, others.every((action) => action === first) && first, choose),
    );
  }

  #draw() {
    const job = this.#result?.job;
    const wish = this.#wish;
    this.#picture.hidden = !this.#viewer && !this.#work;
    update(
      this.#bar,
      h("p.grow.title.file", { title: this.#file.name }, this.#file.name),
      wish.choices.length > 0 &&
        button("Undo my choices", () => this.#run({ strength: wish.strength, choices: [] }), { class: "quiet" }),
      segmented("Strength", STRENGTHS, wish.strength ?? job?.options.strength, (strength) =>
        this.#run({ ...wish, strength }),
      ),
      button([icon("download"), job?.status === "partial" ? "Download anyway" : "Download"], () => this.#download(), {
        class: job?.status === "partial" ? null : "primary",
        disabled: !job || this.#work !== null,
      }),
    );
    update(
      this.#panel,
      h("div.verdict", { role: "status" }, this.#status()),
      h(
        this.#work ? "div.scores.stale" : "div.scores",
        job && job.faces.length > 1 && this.#allFacesControls(job.faces),
        job && scores(job, (face, index) => this.#faceControls(face, index)),
      ),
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
      "Drag the line to compare. Click a face to cloak, anonymise, cover or keep it.",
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
      h(
        "div.dropzone",
        empty(
          "photo",
          "Drop a photo here",
          "Or paste one. It stays on this computer, and your original is not changed.",
          photoButton("Choose a photo", tryPhoto, { class: "primary" }),
        ),
      ),
      limits(),
    );
  }
  return [stage];
}

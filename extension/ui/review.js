// The review: each photo or video of an upload in the editor, before the site gets it.

import { connect, problemOf } from "../lib/daemon.js";
import { siteName } from "../lib/sites.js";
import { badge, button, iconButton, notice } from "../shared/controls.js";
import { byId, h, keepingFocus, update } from "../shared/dom.js";
import { Editor } from "../shared/editor/editor.js";
import { pictureOf } from "../shared/editor/pictures.js";
import { cautions, outcome } from "../shared/editor/verdict.js";
import { count, learnActions, outcomeOf, stageOf } from "../shared/words.js";
import { closeWindow, uploadId as id, onMessage, send } from "./screen-port.js";
import { kindOf } from "./words.js";

/** @type {UploadView} */
let upload;
/** Each photo's undo outlives a look at the others. @type {import("../shared/editor/editor.js").Steps[]} */
const steps = [];

/** What is shown of one photo. Its last result stays, greyed, while the next is being made. @param {number} index */
function showing(index) {
  /** @param {Wish} wish */
  function run(wish) {
    send({ id, type: "wish", wishes: [[index, wish]] });
    draw();
  }
  steps[index] ??= { past: [], future: [] };
  const editor = new Editor(run, steps[index]);
  byId("stage").replaceChildren(editor.stage);
  /** `pictured` is the job whose picture is in the editor. */
  return { index, editor, pictured: "", problem: "" };
}
/** @type {ReturnType<typeof showing>} */
let shown;

/** @param {Blob} body */
const picture = (body) =>
  pictureOf(body, async (size) =>
    (await connect()).request("POST", "/preview", { body, query: { size }, signal: AbortSignal.timeout(120_000) }),
  );

/** @param {{job: string, before: Blob, after?: Blob, pictures?: (Blob | null)[]}} photo */
async function showPictures({ job, before, after, pictures = [] }) {
  const mine = shown;
  const { editor } = mine;
  const wanted = () => mine === shown && job === editor.made?.job.id;
  if (!wanted() || !after) return;
  try {
    if (editor.made?.job.video) editor.showVideo(after, editor.made.job.faces, pictures);
    else {
      const [original, result] = await Promise.all([!editor.hasOriginal && picture(before), picture(after)]);
      if (!wanted()) return;
      if (original) editor.showOriginal(original);
      editor.showPhoto(result);
    }
    Object.assign(mine, { pictured: job, problem: "" });
  } catch (error) {
    mine.problem = `The pictures cannot be shown. ${problemOf(error).message}`;
  }
  draw();
}

/** Those that are sent, by their index. */
const pages = () => upload.photos.flatMap(({ leftOut }, index) => (leftOut ? [] : index));

/** @param {number} step */
function turn(step) {
  const all = pages();
  shown.editor.close();
  shown = showing(Number(all.at((all.indexOf(shown.index) + step) % all.length)));
  follow();
}

/** Takes the wish and the result from the worker, which keeps them also while this window is closed. */
function follow() {
  const { index, editor } = shown;
  const { job, wish } = upload.photos[index];
  editor.wish = wish;
  if (job && job.id !== editor.made?.job.id) {
    editor.made = { job, wish };
    send({ id, type: "photo", index });
  }
  draw();
}

/** @param {Job | undefined} job the result for what is shown */
function footer(job) {
  const photos = upload.photos.filter(({ leftOut }) => !leftOut);
  const weak = photos.filter(({ job, problem }) => problem || job?.outcome === "needs_a_look").length;
  const words = weak ? `${count(weak, kindOf(photos))} not fully protected.` : "The site has seen nothing yet.";
  const sending = photos.length > 1 ? `Send all ${photos.length}` : "Send";
  return [
    h(weak ? "p.grow.warn.state" : "p.grow.hint", words),
    shown.editor.undoButtons(),
    upload.state === "held" && button("Retry", () => send({ id, type: "retry" })),
    button("Cancel the upload", () => send({ id, type: "cancel" })),
    job && badge(...outcomeOf(job)),
    button(weak ? `${sending} anyway` : sending, () => send({ id, type: "approve" }), {
      class: !weak && "primary",
      disabled: upload.state !== "review" || (!job && !upload.photos[shown.index].problem),
    }),
  ];
}

/** @param {PhotoView} photo */
function withoutResult({ problem, stage }) {
  const kept = shown.editor.made ? " Your choices are kept, and Retry runs them again." : "";
  if (problem) return notice("bad", `Not protected. ${problem.message}${kept}`);
  return h(
    "div.stack.working",
    h("h2", "Protecting…"),
    h("progress", { "aria-label": "Progress", value: upload.progress || null }),
    h("p.hint", { "aria-live": "off" }, stageOf(stage) || "Starting…"),
  );
}

function draw() {
  const { index, editor } = shown;
  const [photo, all, last] = [upload.photos[index], pages(), editor.made?.job];
  const job = editor.applied ? photo.job : undefined;
  const { next, findings } = editor.draw();
  editor.stage.classList.toggle("outdated", job?.id !== shown.pictured);
  update(byId("subject"), `${photo.name} · to ${siteName(upload.site)}`);
  byId("pager").hidden = all.length === 1;
  update(
    byId("pager"),
    iconButton("back", "Previous photo", () => turn(-1)),
    `${all.indexOf(index) + 1} of ${all.length}`,
    iconButton("next", "Next photo", () => turn(1)),
  );
  keepingFocus(byId("panel"), () =>
    update(
      byId("panel"),
      h(
        "div.verdict",
        h("div", { role: "status" }, job ? outcome(job) : withoutResult(photo)),
        shown.problem && notice("warn", shown.problem),
        job && next,
      ),
      last && h(job ? "div.scores" : "div.scores.stale", cautions(last), findings),
    ),
  );
  update(byId("footer"), footer(job));
}

onMessage.addListener(
  (/** @type {{view?: ScreenView, photo: Parameters<typeof showPictures>[0]}} */ { view, photo }) => {
    if (!view) return showPictures(photo);
    const mine = view.uploads.find((one) => one.id === id && !["sending", "missed", "done"].includes(one.state));
    if (!mine) return closeWindow();
    upload = mine;
    learnActions(upload.rules?.actions ?? []);
    shown ??= showing(pages().find((index) => mine.photos[index].job?.outcome === "needs_a_look") ?? pages()[0]);
    follow();
  },
);
addEventListener("keydown", (event) => shown?.editor.key(event));

// The review: each photo of an upload in the face editor, before the site gets it.

import { connect, problemOf } from "../lib/daemon.js";
import { siteName } from "../lib/sites.js";
import { button, iconButton, notice } from "../shared/controls.js";
import { byId, h, update } from "../shared/dom.js";
import { cautions, faceList, outcome, photoControls, remedies } from "../shared/editor/faces.js";
import { pictureOf } from "../shared/editor/pictures.js";
import { Viewer } from "../shared/editor/viewer.js";
import { count, learnActions } from "../shared/words.js";
import { closeWindow, uploadId as id, onMessage, send } from "./screen-port.js";

/** @type {UploadView} */
let upload;

/** What is shown of one photo. Its last result stays, greyed, while the next is being made. @param {number} index */
const showing = (index) => ({
  index,
  viewer: /** @type {Viewer | undefined} */ (undefined),
  job: /** @type {Job | undefined} */ (undefined),
  /** The job whose picture is in the viewer. */
  pictured: "",
  problem: "",
});
let shown = showing(0);

/** @param {Blob} body */
const picture = (body) =>
  pictureOf(body, async (size) =>
    (await connect()).request("POST", "/preview", { body, query: { size }, signal: AbortSignal.timeout(120_000) }),
  );

/** @param {{job: string, before: Blob, after?: Blob}} photo */
async function showPictures({ job, before, after }) {
  const mine = shown;
  const wanted = () => mine === shown && job === shown.job?.id;
  if (!wanted() || !after) return;
  try {
    const [viewer, result] = await Promise.all([
      mine.viewer ?? picture(before).then((one) => new Viewer(one)),
      picture(after),
    ]);
    if (!wanted()) return;
    Object.assign(mine, { viewer, pictured: job, problem: "" });
    viewer.compareWith(result);
    if (!viewer.element.isConnected) byId("stage").replaceChildren(viewer.element);
  } catch (error) {
    mine.problem = `The pictures cannot be shown. ${problemOf(error).message}`;
  }
  draw();
}

/** @param {number} step */
function turn(step) {
  shown = showing((shown.index + step + upload.photos.length) % upload.photos.length);
  byId("stage").replaceChildren();
  draw();
}

/** @param {ReturnType<typeof photoControls> | undefined} controls */
function footer(controls) {
  const { photos, state } = upload;
  const weak = photos.filter(({ job, problem }) => problem || job?.outcome === "needs_a_look").length;
  const words = weak ? `${count(weak, "photo")} not fully protected.` : "The site has seen nothing yet.";
  const sending = photos.length > 1 ? `Send all ${photos.length}` : "Send";
  return [
    h(weak ? "p.grow.warn.state" : "p.grow.hint", words),
    h("div.live", controls),
    state === "held" && button("Retry", () => send({ id, type: "retry" })),
    button("Cancel", () => send({ id, type: "cancel" })),
    button(weak ? `${sending} anyway` : sending, () => send({ id, type: "approve" }), {
      class: !weak && "primary",
      disabled: state !== "review",
    }),
  ];
}

function draw() {
  const { photos, site } = upload;
  const { index, viewer } = shown;
  const { name, job: fresh, problem, wish } = photos[index];
  if (fresh && fresh.id !== shown.job?.id) {
    shown.job = fresh;
    send({ id, type: "photo", index });
  }
  const { job } = shown;
  const editing = job && {
    job,
    wish,
    ask: (/** @type {Wish} */ wish) => send({ id, type: "wish", wishes: [[index, wish]] }),
  };
  viewer?.mark(job?.faces ?? [], editing);
  byId("stage").classList.toggle("stale", fresh?.id !== shown.pictured);
  update(byId("subject"), `${name} · to ${siteName(site)}`);
  byId("pager").hidden = photos.length === 1;
  update(
    byId("pager"),
    iconButton("back", "Previous photo", () => turn(-1)),
    `${index + 1} of ${photos.length}`,
    iconButton("next", "Next photo", () => turn(1)),
  );
  const working = h("div.stack.working", h("h2", "Protecting…"), h("progress", { "aria-label": "Progress" }));
  update(
    byId("panel"),
    h(
      "div.verdict",
      h(
        "div",
        { role: "status" },
        fresh ? outcome(fresh) : problem ? notice("bad", `Not protected. ${problem.message}`) : working,
      ),
      shown.problem && notice("warn", shown.problem),
      fresh && editing && remedies(editing),
    ),
    job && h(fresh ? "div.scores" : "div.scores.stale", cautions(job), faceList(job, { editing, viewer })),
  );
  update(byId("footer"), footer(editing && photoControls(editing)));
}

onMessage.addListener(
  (/** @type {{view?: ScreenView, photo: Parameters<typeof showPictures>[0]}} */ { view, photo }) => {
    if (!view) return showPictures(photo);
    const mine = view.uploads.find((one) => one.id === id && !["sending", "missed", "done"].includes(one.state));
    if (!mine) return closeWindow();
    upload = mine;
    learnActions(upload.rules?.actions ?? []);
    draw();
  },
);

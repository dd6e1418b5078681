// The review: before and after, an action for each face, and a box for a missed one.

import { connect, problemOf } from "../lib/daemon.js";
import { siteName } from "../lib/sites.js";
import { button, byId, el, fill, icon, iconButton, segments } from "./dom.js";
import { onNewBox, placeBox } from "./face-box.js";
import { closeWindow, uploadId as id, onMessage, send } from "./screen-port.js";
import { ACTIONS, counted, REPLACEMENT_LIMITS, verdictOf } from "./words.js";

/** @type {Record<string, [words: string, tone: string]>} */
const VERDICTS = {
  hidden: ["Hidden", "good"],
  still_matches: ["Still recognisable", "warn"],
  too_small: ["Too small to protect", "warn"],
  negligible: ["Too small to recognise", "good"],
  kept: ["Left as it is", "warn"],
};

/** @type {UploadView} */
let upload;
let index = 0;
/** The original's upright size, which boxes refer to, once its picture is here. @type {number[] | undefined} */
let size;
/** Which photo and job the pictures were last asked for. */
let pictured = "";
let pictureProblem = "";
let drawn = "";

/**
 * The daemon makes the pictures, since a browser cannot show HEIC or TIFF.
 * @param {"before" | "after"} side
 * @param {Blob} body
 */
async function showPicture(side, body) {
  const wanted = pictured;
  const response = await (await connect()).request("POST", "/preview", { body, signal: AbortSignal.timeout(120_000) });
  const picture = await response.blob();
  if (wanted !== pictured) return;
  const image = /** @type {HTMLImageElement} */ (byId(side));
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(picture);
  image.classList.remove("stale");
  if (side === "after") return;
  size = ["Width", "Height"].map((name) => Number(response.headers.get(`Photoveil-${name}`)));
  byId("stage").style.setProperty("--aspect", String(size[0] / size[1]));
  byId("stage").classList.toggle("wide", size[0] > 1.4 * size[1]);
}

/** @param {{index: number, before: Blob, after?: Blob}} photo */
async function showPictures({ index: given, before, after }) {
  if (given !== index || !after) return;
  try {
    await Promise.all([size || showPicture("before", before), showPicture("after", after)]);
  } catch (error) {
    pictureProblem = `The pictures cannot be shown. ${problemOf(error).message}`;
  }
  draw();
}

/** @param {number} step */
function turn(step) {
  index = (index + step + upload.photos.length) % upload.photos.length;
  size = undefined;
  for (const side of ["before", "after"]) byId(side).removeAttribute("src");
  draw();
}

/** @param {FaceChoice[]} faces */
function change(faces) {
  send({ id, type: "faces", index, faces: faces.map(({ box, action }) => ({ box, action })) });
}

/** @param {PhotoView} photo */
function verdictFor({ job, problem }) {
  const { title, text } = job
    ? verdictOf(job)
    : { title: problem ? "Not protected" : "Working…", text: problem?.message };
  const whole = job?.status === "protected";
  const emblem = el("span", "emblem", icon(whole ? "check" : job || problem ? "alert" : "shield"));
  return [
    el("div", `row ${whole ? "good" : job || problem ? "warn" : ""}`, emblem, el("h2", "", title)),
    text && el("p", "", text),
    ...[...(job?.warnings ?? []), pictureProblem].map((words) => words && el("p", "note warn", words)),
    job?.faces.some(({ action }) => action === "anonymize") && el("p", "note", REPLACEMENT_LIMITS),
  ];
}

/**
 * @param {FaceChoice} face
 * @param {number} position
 * @param {FaceChoice[]} faces
 */
function faceRow(face, position, faces) {
  const [words, tone] = VERDICTS[face.verdict ?? ""] ?? ["", ""];
  const name = `Face ${position + 1}`;
  return el(
    "li",
    `stack ${tone}`,
    el("div", "row", el("span", "number", String(position + 1)), el("span", "grow", name), el("span", "state", words)),
    segments(name, ACTIONS, face.action, (action) => change(faces.with(position, { ...face, action }))),
  );
}

function footer() {
  const { photos, state } = upload;
  const weak = photos.filter(({ job, problem }) => problem || job?.status === "partial").length;
  const words = weak ? `${counted(weak, "photo")} not fully protected.` : "The site has seen nothing yet.";
  const approve = button(
    photos.length > 1 ? `Send all ${photos.length}` : "Send",
    () => send({ id, type: "approve" }),
    "primary",
  );
  approve.disabled = state !== "review";
  return [
    el("p", weak ? "grow warn state" : "grow quiet", words),
    state === "held" && button("Retry", () => send({ id, type: "retry" })),
    button("Cancel", () => send({ id, type: "cancel" })),
    approve,
  ];
}

function draw() {
  const { photos, site } = upload;
  const photo = photos[index];
  if (pictured !== `${index} ${photo.job?.id}`) {
    pictured = `${index} ${photo.job?.id}`;
    pictureProblem = "";
    byId("after").classList.add("stale");
    send({ id, type: "photo", index });
  }
  const next = JSON.stringify([upload.state, index, photo, size, pictureProblem]);
  if (next === drawn) return;
  drawn = next;
  byId("subject").textContent = `${photo.name} · to ${siteName(site)}`;
  byId("pager").hidden = photos.length === 1;
  fill(
    byId("pager"),
    iconButton("back", "Previous photo", () => turn(-1)),
    `${index + 1} of ${photos.length}`,
    iconButton("next", "Next photo", () => turn(1)),
  );
  const boxes = photo.faces.map(({ box }, position) => {
    const marker = el("div", "box", el("span", "number", String(position + 1)));
    return (
      size &&
      placeBox(
        marker,
        box.map((pixels, axis) => pixels / Number(size?.[axis % 2])),
      )
    );
  });
  fill(byId("boxes"), ...boxes);
  fill(byId("verdict"), ...verdictFor(photo));
  fill(byId("faces"), ...photo.faces.map(faceRow));
  fill(byId("footer"), ...footer());
}

onNewBox((fractions) => {
  if (!size) return;
  const box = fractions.map((fraction, axis) => Math.round(fraction * Number(size?.[axis % 2])));
  if (box[2] && box[3]) change([...upload.photos[index].faces, { box, action: "cover" }]);
});

onMessage.addListener(
  (/** @type {{view?: ScreenView, photo: Parameters<typeof showPictures>[0]}} */ { view, photo }) => {
    if (!view) return showPictures(photo);
    const mine = view.uploads.find((one) => one.id === id && one.state !== "done");
    if (!mine) return closeWindow();
    upload = mine;
    draw();
  },
);

// The card: progress, the question when an upload is held, and the verdict.

import { optionsOf, siteName } from "../lib/sites.js";
import { button, folded, iconButton, TONE_ICONS } from "../shared/controls.js";
import { byId, h, update } from "../shared/dom.js";
import { faceLines } from "../shared/editor/faces.js";
import { isExposed, remediesFor } from "../shared/editor/wish.js";
import { icon } from "../shared/icons.js";
import { count, faceName, learnActions } from "../shared/words.js";
import { rearm, releaseButton } from "./release.js";
import { inOwnWindow, onMessage, send } from "./screen-port.js";
import { allSentAs, NOTICES, sentAs, treatment } from "./words.js";

/**
 * @import {Child} from "../shared/dom.js"
 * @typedef {{tone?: string, emblem: import("../shared/icons.js").Icon, title: string, body: Child[]}} Content
 */

const FACES_SHOWN = 2;
/** Problems that covering, which is much less work than cloaking, may get past. */
const HEAVY = ["timeout", "out_of_memory", "worker_crashed"];
const HINTS = new Map([
  ["unreachable", "Start it, and the upload goes on by itself."],
  ["stranger", "No photo was sent to it."],
]);

/** @param {Child[]} buttons */
const actions = (...buttons) => h("div.actions", ...buttons);

/** @param {UploadView} upload */
const photosOf = ({ photos }) => (photos.length === 1 ? "your photo" : count(photos.length, "photo"));

/** @param {UploadView} upload */
function introduction({ first, rules, rule }) {
  if (!first || !rules) return null;
  const text = `${treatment(rules, rule)} It all happens on this computer.`;
  return h("div.note", h("strong", "Your first upload to this site"), text);
}

/** @param {PhotoView[]} photos @param {(face: import("../shared/types.js").Face) => boolean} [wanted] */
function facesOf(photos, wanted = () => true) {
  const lines = photos.flatMap(({ name, job }) =>
    (job?.faces ?? []).flatMap((face, index) => {
      const title = `${faceName(face, index)}${photos.length > 1 ? ` of ${name}` : ""}`;
      return wanted(face) ? h("li", faceLines(face, h("span.clip", title))) : [];
    }),
  );
  const list = h("ul.stack.faces", { tabindex: lines.length > FACES_SHOWN && 0 }, lines);
  return lines.length > FACES_SHOWN ? folded(`Each of ${count(lines.length, "face")}`, list) : lines.length > 0 && list;
}

/** What one click can do for the held photos. @param {UploadView} upload */
function remedyButtons({ id, photos }) {
  /** @param {string} label @param {(photo: PhotoView) => Wish | false | undefined} wishFor */
  const offer = (label, wishFor) => {
    /** @type {[number, Wish][]} */
    const wishes = photos.flatMap((photo, index) => {
      const wish = photo.held && wishFor(photo);
      return wish ? [[index, wish]] : [];
    });
    return wishes.length ? button(label, () => send({ id, type: "wish", wishes }), { class: "primary" }) : [];
  };
  const remedies = remediesFor(photos.flatMap(({ held, job }) => (held && job) || []));
  return [
    ...remedies.map(({ label, apply }) =>
      offer(label, ({ job, wish }) => job?.faces.some(isExposed) && apply(wish, job)),
    ),
    offer(
      "Cover the faces",
      ({ problem, wish }) => problem && HEAVY.includes(problem.code) && { ...wish, faces: "cover" },
    ),
  ].flat();
}

/** @type {Record<Exclude<UploadState, "cancelled">, (upload: UploadView, skipping: boolean) => Content>} */
const CONTENTS = {
  asking(upload) {
    const { id, rules } = upload;
    return {
      emblem: "shield",
      title: `Protect ${photosOf(upload)}?`,
      body: [
        rules && h("p", treatment(rules)),
        actions(
          button("Protect", () => send({ id, type: "protect" }), { class: "primary" }),
          button("Review first", () => send({ id, type: "review" })),
          releaseButton("Metadata only", () => ({ id, type: "metadata" })),
          releaseButton("Send the original", () => ({ id, type: "original" })),
        ),
      ],
    };
  },

  working(upload) {
    const { id } = upload;
    const keepsFaces = (optionsOf(upload.rule).faces ?? upload.rules?.defaults.faces) === "keep";
    return {
      emblem: "shield",
      title: `${keepsFaces ? "Cleaning" : "Protecting"} ${photosOf(upload)}…`,
      body: [
        h("progress", { id: `progress ${id}`, "aria-label": "Progress" }),
        introduction(upload),
        h(
          "div.inline",
          h(
            "span.grow.hint",
            "Passport or ID? ",
            releaseButton("Send the original", () => ({ id, type: "original" }), "link"),
          ),
          !upload.reviewing && button("Review first", () => send({ id, type: "review" }), { class: "link" }),
        ),
      ],
    };
  },

  held(upload) {
    const { id, photos, rules } = upload;
    const held = photos.filter((photo) => photo.held);
    const codes = held.flatMap(({ problem }) => problem?.code ?? []);
    const reasons = held.flatMap(({ job }) => job?.reasons ?? []);
    const causes = Map.groupBy(held, ({ problem, job }) =>
      problem
        ? `${problem.message} ${HINTS.get(problem.code) ?? ""}`
        : job?.reasons.map((reason) => rules?.reasons[reason] ?? reason).join(" "),
    );
    const remedies = remedyButtons(upload);
    const review = !codes.length && button("Review", () => send({ id, type: "review" }));
    const mustConnect = codes.includes("unpaired") || codes.includes("stranger");
    const forGood = () => /** @type {HTMLInputElement | null} */ (byId(`for good ${id}`))?.checked;
    return {
      tone: "warn",
      emblem: "pause",
      title: "Upload held: nothing was sent",
      body: [
        ...[...causes].map(([cause, group]) => {
          const which = `${count(group.length, "photo")} of ${photos.length}: ${group.map(({ name }) => name).join(", ")}`;
          return h("div.note", h("p.cause", cause), photos.length > 1 && h("p.hint.clip", which));
        }),
        facesOf(held, isExposed),
        (remedies.length > 0 || review) && actions(remedies, review),
        actions(
          mustConnect && button("Connect", () => send({ type: "connect" }), { class: "primary" }),
          button("Retry", () => send({ id, type: "retry" }), { class: !mustConnect && !remedies.length && "primary" }),
          releaseButton("Send as it is", () => ({ id, type: "send", forGood: forGood() })),
          button("Cancel", () => send({ id, type: "cancel" })),
        ),
        h(
          "p.hint",
          codes.length
            ? "“Send as it is” gives the site the original, with its faces and its metadata."
            : "“Send as it is” sends the partly protected copy, without metadata.",
        ),
        reasons.length > 0 &&
          h(
            "label.inline.hint",
            h("input", { type: "checkbox", id: `for good ${id}` }),
            "If I send it, don’t hold photos for this again",
          ),
      ],
    };
  },

  review({ id }) {
    return {
      emblem: "eye",
      title: "Waiting for your review",
      body: [
        actions(
          button("Open the review", () => send({ id, type: "review" }), { class: "primary" }),
          button("Cancel", () => send({ id, type: "cancel" })),
        ),
      ],
    };
  },

  done(upload, skipping) {
    const { photos, notices } = upload;
    if (!photos.length) {
      const { title, text } = NOTICES[notices[0]];
      return { tone: "warn", emblem: "alert", title, body: [h("p", text)] };
    }
    const { tone, title, text } = allSentAs(photos);
    const warnings = new Set(photos.flatMap(({ job }) => job?.warnings ?? []));
    const lines = photos.map(({ name, job }) =>
      h("li", h("p.clip", name), h("p.hint", job?.summary ?? sentAs(job).text)),
    );
    const skip = skipping
      ? [
          "Choose the photo again: it will go as it is. ",
          button("Undo", () => send({ type: "skip", on: false }), { class: "link" }),
        ]
      : [
          "Passport or ID? ",
          releaseButton("Leave my next upload as it is", () => ({ type: "skip", on: true }), "link"),
        ];
    return {
      tone,
      emblem: TONE_ICONS[tone],
      title,
      body: [
        h("p", text),
        photos.length > 1 && folded("Each photo", h("ul.stack", { tabindex: 0 }, lines)),
        facesOf(photos),
        ...[...notices.map((notice) => NOTICES[notice].text), ...warnings].map((words) => h("p.note.warn", words)),
        tone !== "warn" && introduction(upload),
        photos.some(({ job }) => job) && h(skipping ? "p.note.warn" : "p.hint", skip),
      ],
    };
  },
};

/** @param {UploadView} upload */
function leave({ id, state }) {
  send({ id, type: state === "done" ? "dismiss" : "cancel" });
}

/**
 * @param {UploadView} upload
 * @param {boolean} skipping
 */
function cardOf(upload, skipping) {
  if (upload.state === "cancelled") return null;
  const { tone = "", emblem, title, body } = CONTENTS[upload.state](upload, skipping);
  const asks = upload.state === "held" || upload.state === "asking";
  const header = h(
    "header.inline",
    h("span.medallion", icon(emblem)),
    h("div.grow", h("h1", title), h("p.hint.clip", `Photoveil · ${siteName(upload.site)}`)),
    iconButton("cross", upload.state === "done" ? "Close" : "Cancel the upload", () => leave(upload)),
  );
  const role = asks ? "alertdialog" : "group";
  return h(
    "section",
    { key: `${upload.id} ${upload.state}`, class: `stack ${tone}`, role, "aria-label": title, tabindex: -1 },
    header,
    ...body,
  );
}

const cards = byId("cards");
let drawn = "";
/** @type {UploadView[]} */
let uploads = [];

/** @param {ScreenView} view */
function show(view) {
  uploads = view.uploads;
  learnActions(uploads.find(({ rules }) => rules)?.rules?.actions ?? []);
  // Progress alone redraws nothing, or the releasing buttons would never come to rest.
  const outline = uploads.map((upload) => [upload.id, upload.state, upload.reviewing, Boolean(upload.rules)]);
  const next = JSON.stringify([outline, view.skipping]);
  if (next !== drawn) {
    drawn = next;
    update(cards, ...uploads.map((upload) => cardOf(upload, view.skipping)));
    rearm();
    reportSize();
    focusQuestion();
  }
  for (const { id, progress } of uploads) {
    document.getElementById(`progress ${id}`)?.setAttribute("value", String(Math.max(progress, 0.04)));
  }
}

/** The question itself takes the keyboard, not a button: the user may be in the middle of typing. */
function focusQuestion() {
  const question = /** @type {HTMLElement | null} */ (cards.querySelector("[role=alertdialog]"));
  if (!cards.contains(document.activeElement)) question?.focus();
}

function reportSize() {
  if (!inOwnWindow) send({ type: "size", height: Math.ceil(cards.getBoundingClientRect().height) });
}

onMessage.addListener(({ view }) => view && show(view));
new ResizeObserver(reportSize).observe(cards);
addEventListener("keydown", ({ key }) => key === "Escape" && uploads.length && leave(uploads[uploads.length - 1]));
addEventListener("focus", focusQuestion);
cards.onpointerenter = cards.onpointerleave = ({ type }) => send({ type: "attend", on: type === "pointerenter" });

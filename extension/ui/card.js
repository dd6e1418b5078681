// The card: progress, the question when an upload is held, and the verdict.

import { optionsOf, siteName } from "../lib/sites.js";
import { button, byId, el, fill, icon, iconButton } from "./dom.js";
import { rearm, releaseButton } from "./release.js";
import { inOwnWindow, onMessage, send } from "./screen-port.js";
import { batchVerdictOf, counted, NOTICES, treatment, verdictOf } from "./words.js";

/** @typedef {{tone?: string, emblem: import("./dom.js").Icon, title: string, body: import("./dom.js").Child[]}} Face */

/** Problems that covering, which is much less work than cloaking, may get past. */
const HEAVY = ["timeout", "out_of_memory", "worker_crashed"];
const HINTS = new Map([
  ["unreachable", "Start it, and the upload goes on by itself."],
  ["stranger", "No photo was sent to it."],
]);

/** @param {import("./dom.js").Child[]} buttons */
const actions = (...buttons) => el("div", "actions", ...buttons);

/** @param {UploadView} upload */
const photosOf = ({ photos }) => (photos.length === 1 ? "your photo" : counted(photos.length, "photo"));

/** @param {UploadView} upload */
function introduction({ first, rules, rule }) {
  if (!first || !rules) return null;
  const text = `${treatment(rules, rule)} It all happens on this computer.`;
  return el("div", "note", el("strong", "", "Your first upload to this site"), text);
}

/** @type {Record<Exclude<UploadState, "cancelled">, (upload: UploadView, skipping: boolean) => Face>} */
const FACES = {
  asking(upload) {
    const { id, rules } = upload;
    return {
      emblem: "shield",
      title: `Protect ${photosOf(upload)}?`,
      body: [
        rules && el("p", "", treatment(rules)),
        actions(
          button("Protect", () => send({ id, type: "protect" }), "primary"),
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
        el("progress", { id: `progress ${id}`, ariaLabel: "Progress" }),
        introduction(upload),
        el(
          "div",
          "row",
          el(
            "span",
            "grow quiet",
            "Passport or ID? ",
            releaseButton("Send the original", () => ({ id, type: "original" }), "link"),
          ),
          !upload.reviewing && button("Review first", () => send({ id, type: "review" }), "link"),
        ),
      ],
    };
  },

  held({ id, photos, rules }) {
    const held = photos.filter((photo) => photo.held);
    const codes = held.flatMap(({ problem }) => problem?.code ?? []);
    const reasons = held.flatMap(({ job }) => job?.reasons ?? []);
    const causes = Map.groupBy(held, ({ problem, job }) =>
      problem
        ? `${problem.message} ${HINTS.get(problem.code) ?? ""}`
        : job?.reasons.map((reason) => rules?.reasons[reason] ?? reason).join(" "),
    );
    const canCover = reasons.some((reason) => reason.startsWith("face")) || codes.some((code) => HEAVY.includes(code));
    const mustConnect = codes.includes("unpaired") || codes.includes("stranger");
    const forGood = el("input", { type: "checkbox", id: "for good" });
    return {
      tone: "warn",
      emblem: "pause",
      title: "Upload held: nothing was sent",
      body: [
        ...[...causes].map(([cause, group]) => {
          const which = `${counted(group.length, "photo")} of ${photos.length}: ${group.map(({ name }) => name).join(", ")}`;
          return el("div", "note", el("p", "cause", cause), photos.length > 1 && el("p", "quiet clip", which));
        }),
        actions(
          mustConnect && button("Connect", () => send({ type: "connect" }), "primary"),
          canCover && button("Cover the faces", () => send({ id, type: "cover" }), "primary"),
          button("Retry", () => send({ id, type: "retry" }), mustConnect || canCover ? "" : "primary"),
          releaseButton("Send as it is", () => ({ id, type: "send", forGood: forGood.checked })),
          button("Cancel", () => send({ id, type: "cancel" })),
        ),
        el(
          "p",
          "quiet",
          codes.length
            ? "“Send as it is” gives the site the original, with its faces and its metadata. "
            : "“Send as it is” sends the partly protected copy, without metadata. ",
          !codes.length && button("Review", () => send({ id, type: "review" }), "link"),
        ),
        reasons.length && el("label", "row quiet", forGood, "If I send it, don’t hold photos for this again"),
      ],
    };
  },

  review({ id }) {
    return {
      emblem: "eye",
      title: "Waiting for your review",
      body: [
        actions(
          button("Open the review", () => send({ id, type: "review" }), "primary"),
          button("Cancel", () => send({ id, type: "cancel" })),
        ),
      ],
    };
  },

  done(upload, skipping) {
    const { photos, notices } = upload;
    if (!photos.length) {
      const { title, text } = NOTICES[notices[0]];
      return { tone: "warn", emblem: "alert", title, body: [el("p", "", text)] };
    }
    const { title, text } = batchVerdictOf(photos);
    const whole = photos.every(({ job }) => job?.status === "protected");
    const warnings = new Set(photos.flatMap(({ job }) => job?.warnings ?? []));
    const lines = photos.map(({ name, job }) =>
      el("li", "", el("p", "clip", name), el("p", "quiet", job?.summary ?? verdictOf(job).text)),
    );
    const skip = skipping
      ? [
          "Choose the photo again: it will go as it is. ",
          button("Undo", () => send({ type: "skip", on: false }), "link"),
        ]
      : [
          "Passport or ID? ",
          releaseButton("Leave my next upload as it is", () => ({ type: "skip", on: true }), "link"),
        ];
    return {
      tone: whole ? "good" : "warn",
      emblem: whole ? "check" : "alert",
      title,
      body: [
        el("p", "", text),
        photos.length > 1 && el("details", "", el("summary", "quiet", "Each photo"), el("ul", "stack", ...lines)),
        ...[...notices.map((notice) => NOTICES[notice].text), ...warnings].map((words) => el("p", "note warn", words)),
        whole && introduction(upload),
        photos.some(({ job }) => job) && el("p", skipping ? "note warn" : "quiet", ...skip),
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
  const { tone = "", emblem, title, body } = FACES[upload.state](upload, skipping);
  const asks = upload.state === "held" || upload.state === "asking";
  const header = el(
    "header",
    "row",
    el("span", "emblem", icon(emblem)),
    el("div", "grow", el("h1", "", title), el("p", "quiet clip", `Photoveil · ${siteName(upload.site)}`)),
    iconButton("close", upload.state === "done" ? "Close" : "Cancel the upload", () => leave(upload)),
  );
  const role = asks ? "alertdialog" : "group";
  return el(
    "section",
    { className: `stack ${tone}`, role, ariaLabel: title, id: upload.id, tabIndex: -1 },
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
  // Progress alone redraws nothing, or a button could vanish between the press and the release.
  const outline = uploads.map((upload) => [upload.id, upload.state, upload.reviewing, Boolean(upload.rules)]);
  const next = JSON.stringify([outline, view.skipping]);
  if (next !== drawn) {
    drawn = next;
    fill(cards, ...uploads.map((upload) => cardOf(upload, view.skipping)));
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

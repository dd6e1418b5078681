// The card: progress, the question when an upload is held, and the verdict.

import { NOT_CONNECTED } from "../lib/daemon.js";
import { optionsOf, siteName } from "../lib/sites.js";
import { button, folded, iconButton, TONE_ICONS } from "../shared/controls.js";
import { byId, h, update } from "../shared/dom.js";
import { NO_EDITS, sameEdits } from "../shared/editor/edits.js";
import { icon } from "../shared/icons.js";
import { actionNamed, count, learnActions, stageOf } from "../shared/words.js";
import { adviceAfterSending, holdNextTime, marksIn, remedyButtons, videoButtons } from "./card-findings.js";
import { disableBriefly, releaseButton } from "./release.js";
import { inOwnWindow, onMessage, send } from "./screen-port.js";
import { allSentAs, causeOf, kindOf, MISSES, NOTICES, outgoing, sentAs, treatment, videoTreatment } from "./words.js";

/**
 * @import {Child} from "../shared/dom.js"
 * @typedef {{tone?: string, emblem: import("../shared/icons.js").Icon, title: string, body: Child[]}} Content
 */

/** An empty bar would look stuck. */
const LEAST_PROGRESS_SHOWN = 0.04;
const HINTS = new Map([
  ["unreachable", "Start it, and the upload goes on by itself."],
  ["stranger", "No photo was sent to it."],
]);

/** @param {Child[]} buttons */
const actions = (...buttons) => h("div.actions", ...buttons);

/** @param {UploadView} upload */
function photosOf(upload) {
  const going = outgoing(upload);
  return ["your files", `your ${kindOf(going)}`][going.length] ?? count(going.length, kindOf(going));
}

/** @param {PhotoView[]} photos @param {DaemonRules} rules @param {string} [rule] */
function treatmentOf(photos, rules, rule) {
  const kind = kindOf(photos.filter(({ filmOf }) => filmOf === undefined));
  return `${kind === "video" ? "" : treatment(rules, rule)} ${kind === "photo" ? "" : videoTreatment(rules, rule)}`.trim();
}

/** @param {UploadView} upload */
function introduction({ first, rules, rule, photos }) {
  if (!first || !rules) return null;
  const text = `${treatmentOf(photos, rules, rule)} It all happens on this computer.`;
  return h("div.note", h("strong", "Your first upload to this site"), text);
}

const keyHint = () => !inOwnWindow && h("p.hint", "F6 brings the keyboard here.");

/** @type {Record<Exclude<UploadState, "cancelled" | "sending">, (upload: UploadView, view: ScreenView) => Content>} */
const CONTENTS = {
  question(upload) {
    const { id, rules } = upload;
    return {
      emblem: "shield",
      title: `Protect ${photosOf(upload)}?`,
      body: [
        rules && h("p", treatmentOf(upload.photos, rules)),
        actions(
          button("Protect", () => send({ id, type: "protect" }), { class: "primary" }),
          button("Review first", () => send({ id, type: "review" })),
          releaseButton("Metadata only", () => ({ id, type: "metadata" })),
          releaseButton("Send the original", () => ({ id, type: "original" })),
        ),
        keyHint(),
      ],
    };
  },

  working(upload) {
    const { id, photos, rules, rule } = upload;
    const usual = optionsOf(rule).faces ?? rules?.defaults.faces;
    const keepsFaces = photos.every(({ video, edits: { faces = usual } }) => {
      return faces === "keep" || (video && !actionNamed(faces).in_video);
    });
    const offers = upload.reviewing ? [] : videoButtons(upload);
    return {
      emblem: "shield",
      title: `${keepsFaces ? "Cleaning" : "Protecting"} ${photosOf(upload)}…`,
      body: [
        h("progress", { id: `progress ${id}`, "aria-label": "Progress" }),
        kindOf(photos) !== "photo" && h("p.hint", { id: `stage ${id}`, "aria-live": "off" }, "Starting…"),
        introduction(upload) ?? (offers.length > 1 && rules && h("p", videoTreatment(rules, rule))),
        offers.length > 0 && actions(offers),
        actions(
          !upload.reviewing && button("Review first", () => send({ id, type: "review" })),
          button("Cancel", () => send({ id, type: "cancel" })),
        ),
        h(
          "p.hint",
          "Passport or ID? ",
          releaseButton("Send the original", () => ({ id, type: "original" }), "link"),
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
      problem ? `${problem.message} ${HINTS.get(problem.code) ?? ""}` : job && causeOf(job, rules),
    );
    const remedies = remedyButtons(upload);
    const review = (!codes.length || upload.reviewing) && button("Review", () => send({ id, type: "review" }));
    const mustConnect = codes.some((code) => NOT_CONNECTED.includes(code));
    const rest = photos.filter((photo) => !photo.held && !photo.leftOut).length + upload.others;
    const chosen = held.some(({ edits }) => !sameEdits(edits, NO_EDITS));
    const forGood = () => /** @type {HTMLInputElement | null} */ (byId(`for good ${id}`))?.checked;
    return {
      tone: "warn",
      emblem: "pause",
      title: "Upload held: nothing was sent",
      body: [
        ...[...causes].map(([cause, group]) => {
          const which = `${count(group.length, kindOf(group))} of ${photos.length}: ${group.map(({ name }) => name).join(", ")}`;
          return h("div.note", h("p.cause", cause), photos.length > 1 && h("p.hint.clip", which));
        }),
        held.some(({ job }) => job?.video?.sound === "kept") && h("p.hint", "Voices are untouched."),
        marksIn(held, ({ failing }) => failing),
        (remedies.length > 0 || review) && actions(remedies, review),
        rest > 0 && actions(button(`Send only the other ${rest > 1 ? rest : "one"}`, () => send({ id, type: "rest" }))),
        actions(
          mustConnect && button("Connect", () => send({ type: "connect" }), { class: "primary" }),
          button("Retry", () => send({ id, type: "retry" }), { class: !mustConnect && !remedies.length && "primary" }),
          releaseButton("Send as it is", () => ({ id, type: "send", forGood: forGood() })),
          button("Cancel", () => send({ id, type: "cancel" })),
        ),
        h(
          "p.hint",
          codes.length
            ? `“Send as it is” gives the site the original, with its faces and its metadata${chosen ? ", and with none of your choices" : ""}.`
            : "“Send as it is” is not advised: it sends a copy that is not fully protected, though without metadata.",
        ),
        reasons.length > 0 &&
          h(
            "label.inline.hint",
            h("input", { type: "checkbox", id: `for good ${id}` }),
            `If I send it, don’t hold ${kindOf(held)}s for this again`,
          ),
        keyHint(),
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

  missed(upload) {
    const { id, miss } = upload;
    const advice = miss?.resendable ? "" : "Please add it again.";
    return {
      tone: "warn",
      emblem: "alert",
      title: `The site did not get ${photosOf(upload)}`,
      body: [
        miss && h("p", `${MISSES[miss.why]} ${advice}`),
        miss?.resendable &&
          actions(
            releaseButton("Send it to the page as it is now", () => ({ id, type: "again" }), "primary"),
            button("Discard", () => send({ id, type: "cancel" })),
          ),
      ],
    };
  },

  done(upload, { uploads, skipping }) {
    const { notices } = upload;
    const photos = outgoing(upload);
    const leftOut = upload.photos.filter(({ leftOut }) => leftOut).map(({ name }) => name);
    const { tone, title, text } = allSentAs(photos);
    const isBrief = upload !== uploads.at(-1) && tone !== "warn" && !leftOut.length && !notices.length;
    if (isBrief) return { tone, emblem: TONE_ICONS[tone], title, body: [] };
    const warnings = new Set(photos.flatMap(({ job }) => job?.notes.map(({ message }) => message) ?? []));
    const lines = photos.map(({ name, job }) =>
      h("li", h("p.clip", name), h("p.hint", job?.summary ?? sentAs(job).text)),
    );
    const skip = releaseButton("Leave my next upload as it is", () => ({ type: "skip", on: true }), "link");
    return {
      tone,
      emblem: TONE_ICONS[tone],
      title,
      body: [
        h("p", text),
        leftOut.length > 0 && h("p.note.warn", `Not sent: ${leftOut.join(", ")}`),
        photos.length > 1 && folded(`Each ${kindOf(photos)}`, h("ul.stack", { tabindex: 0 }, lines)),
        holdNextTime(photos),
        marksIn(photos),
        adviceAfterSending(photos),
        ...[...notices.map((notice) => NOTICES[notice].text), ...warnings].map((words) => h("p.note.warn", words)),
        tone !== "warn" && photos.every(({ edits }) => sameEdits(edits, NO_EDITS)) && introduction(upload),
        photos.some(({ job }) => job) && !skipping && h("p.hint", "Passport or ID? ", skip),
      ],
    };
  },
};

/**
 * @param {Content} content
 * @param {{key: string, subject: string, closing: string, close: ScreenRequest, asks?: boolean}} frame
 */
function cardOf({ tone = "", emblem, title, body }, { key, subject, closing, close, asks }) {
  const header = h(
    "header.inline",
    h("span.medallion", icon(emblem)),
    h("div.grow", h("h1", title), h("p.hint.clip", { title: subject }, subject)),
    iconButton("cross", closing, () => send(close), { class: "quiet square close" }),
  );
  const role = asks ? "alertdialog" : "group";
  return h("section", { key, class: `stack ${tone}`, role, "aria-label": title, tabindex: -1 }, header, ...body);
}

/**
 * @param {UploadView} upload
 * @param {ScreenView} view
 */
function uploadCard(upload, view) {
  const { id, site } = upload;
  const state = upload.state === "sending" ? "working" : upload.state;
  if (state === "cancelled") return null;
  const [first = "Photoveil", ...others] = outgoing(upload).map(({ name }) => name);
  const more = others.length ? ` and ${others.length} more` : "";
  return cardOf(CONTENTS[state](upload, view), {
    key: `${id} ${state}`,
    subject: `${first}${more} · ${siteName(site)}`,
    closing: state === "done" || state === "missed" ? "Close" : "Cancel the upload",
    close: { id, type: state === "done" ? "dismiss" : "cancel" },
    asks: ["question", "held", "missed"].includes(state),
  });
}

/** @param {NoticeView} view */
function noticeCard({ id, notice, site, typed }) {
  const { title, text } = NOTICES[notice];
  return cardOf(
    { tone: "warn", emblem: "alert", title, body: [h("p", text), typed && h("p.note.typed", typed)] },
    { key: id, subject: `Photoveil · ${siteName(site)}`, closing: "Close", close: { id, type: "dismiss" } },
  );
}

/** @param {string} site */
function skipCard(site) {
  const close = /** @type {const} */ ({ type: "skip", on: false });
  const undo = button("Protect it after all", () => send(close), { class: "link" });
  const body = [h("p", "It will not be protected. This ends with any upload, or in two minutes. ", undo)];
  return cardOf(
    { tone: "warn", emblem: "alert", title: "Your next upload goes as it is", body },
    { key: "skip", subject: `Photoveil · ${siteName(site)}`, closing: "Undo", close },
  );
}

const cards = byId("cards");
let drawn = "";

/** @param {ScreenView} view */
function show(view) {
  const { uploads, notices, skipping } = view;
  learnActions(uploads.find(({ rules }) => rules)?.rules?.actions ?? []);
  // Progress alone redraws nothing, since each redraw disables the release buttons for a moment.
  const outline = uploads.map(({ id, state, reviewing, rules, rule, miss, photos }) => [
    [id, state, reviewing, Boolean(rules), rule, miss],
    photos.map(({ edits }) => edits),
  ]);
  const next = JSON.stringify([outline, notices, skipping]);
  if (next !== drawn) {
    drawn = next;
    const newestFirst = uploads.map((upload) => uploadCard(upload, view)).reverse();
    update(cards, [skipping && skipCard(skipping), ...newestFirst, ...notices.map(noticeCard)].filter(Boolean));
    disableBriefly();
    reportSize();
    focusFirst();
  }
  for (const { id, progress, photos } of uploads) {
    const stage = photos.find(({ stage }) => stage)?.stage;
    if (stage) document.getElementById(`stage ${id}`)?.replaceChildren(stageOf(stage));
    document.getElementById(`progress ${id}`)?.setAttribute("value", String(Math.max(progress, LEAST_PROGRESS_SHOWN)));
  }
}

/** Focuses the first card, but only if the user has moved the focus into this frame. */
function focusFirst() {
  if (document.hasFocus() && !cards.contains(document.activeElement)) cards.querySelector("section")?.focus();
}

function reportSize() {
  if (!inOwnWindow) send({ type: "size", height: Math.ceil(cards.getBoundingClientRect().height) });
}

/** @param {KeyboardEvent} event */
function closeOnEscape({ key }) {
  const card = document.activeElement?.closest("section") ?? cards;
  if (key === "Escape") /** @type {HTMLElement | null} */ (card.querySelector(".close"))?.click();
}

/**
 * A click on the card leaves the focus in the page, except on text that is there to be copied.
 * @param {MouseEvent} event
 */
function keepFocusInPage(event) {
  if (!inOwnWindow && !(/** @type {Element} */ (event.target).closest(".typed"))) event.preventDefault();
}

onMessage.addListener(({ view }) => view && show(view));
new ResizeObserver(reportSize).observe(cards);
addEventListener("keydown", closeOnEscape);
addEventListener("mousedown", keepFocusInPage);
addEventListener("focus", focusFirst);
cards.onpointerenter = cards.onpointerleave = ({ type }) => send({ type: "hover", on: type === "pointerenter" });

/** The options of a protection, described once for the settings and for a folder. */

import { row, segmented, select, toggle } from "../ui/controls.js";
import { ACTIONS, REPLACEMENT_LIMITS, STRENGTHS } from "../words.js";

/**
 * @import {Options} from "../types.js"
 * @typedef {(change: Options) => unknown} Change
 * @typedef {[key: string, title: string, hint: string, choices: Record<string, string>]} Choice
 */

/** @type {Choice[]} */
const COMMON = [
  [
    "faces",
    "Faces",
    `A cloak is a slight change that misleads face search, not people. ${REPLACEMENT_LIMITS}`,
    ACTIONS,
  ],
  ["strength", "Strength", "A stronger cloak is harder to see through, and easier to notice.", STRENGTHS],
  [
    "retrieval",
    "Image search",
    "Makes the whole photo harder to find by what it shows.",
    { hide: "Hide", keep: "Leave" },
  ],
];

/** @type {Choice[]} */
const RARE = [
  [
    "cover",
    "Cover style",
    "Mosaic and blur can be reversed.",
    { solid: "Solid shape", emoji: "Emoji", mosaic: "Mosaic", blur: "Blur" },
  ],
  [
    "detection",
    "Finding faces",
    "Eager takes doubtful faces too, and some things that are not faces.",
    { normal: "Normal", eager: "Eager" },
  ],
  ["format", "File format", "", { same: "Same as the original", jpeg: "JPEG", png: "PNG", webp: "WebP" }],
];

const CREDIT = /** @type {const} */ ([
  "Keep credit and caption",
  "Leaves the author, copyright and caption in the file.",
]);

export const HIGH_RISK = /** @type {const} */ ([
  "High-risk mode",
  "For protests and children: solid covers, eager finding, and your look at each photo before it goes.",
]);

/** @param {Options} values @param {Change} onChange */
export const defaultRows = (values, onChange) => ({
  common: COMMON.map(([key, title, hint, choices]) =>
    row(
      title,
      hint,
      segmented(title, choices, values[key], (value) => onChange({ [key]: value })),
    ),
  ),
  rare: [
    ...RARE.map(([key, title, hint, choices]) =>
      row(
        title,
        hint,
        select(title, choices, values[key], (value) => onChange({ [key]: value })),
      ),
    ),
    row(
      ...CREDIT,
      toggle(CREDIT[0], values.keep_credit, (keep_credit) => onChange({ keep_credit })),
    ),
  ],
});

/** @type {Choice[]} */
const OVERRIDES = [
  ["preset", ...HIGH_RISK, { "high-risk": "On", standard: "Off" }],
  ...COMMON,
  ...RARE,
  ["keep_credit", ...CREDIT, { true: "On", false: "Off" }],
];

/** Options that may each be left to the settings. @param {Options} values @param {Change} onChange @param {boolean} mayConvert */
export const overrideRows = (values, onChange, mayConvert) =>
  OVERRIDES.map(
    ([key, title, , choices]) =>
      (mayConvert || key !== "format") &&
      row(
        title,
        values[key] === "anonymize" && REPLACEMENT_LIMITS,
        select(title, { "": "As in the settings", ...choices }, values[key], (value) =>
          onChange({ [key]: value || null }),
        ),
      ),
  );

/** Those that a folder has set, in words. @param {Options} values */
export const overridesOf = (values) =>
  OVERRIDES.flatMap(([key, title, , choices]) => (key in values ? `${title}: ${choices[String(values[key])]}` : []));

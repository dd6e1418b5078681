/** Every setting. Each change is saved at once; the daemon alone decides what is valid. */

import { get, put } from "../api.js";
import { follow, live } from "../live.js";
import { modelList } from "../parts/models.js";
import { defaultRows, HIGH_RISK } from "../parts/options.js";
import { pairedBrowsers } from "../parts/pairing.js";
import { peopleList } from "../parts/people.js";
import { pathBox } from "../parts/picker.js";
import { replacementOptions } from "../parts/replacement.js";
import { button, folded, heading, iconButton, notice, row, section, select, toggle } from "../ui/controls.js";
import { dialog, toast } from "../ui/dialogs.js";
import { h, update } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

/**
 * @import {Options, Rules, Settings, Status} from "../types.js"
 * @import {Child} from "../ui/dom.js"
 */

const RULES = {
  protect: "Protect",
  anonymize: "Anonymise faces",
  cover: "Cover faces",
  metadata: "Only remove metadata",
  ask: "Ask each time",
  off: "Off: send originals",
};
/** @type {Record<string, string>} */
const DEVICES = { auto: "Automatic", cpu: "Processor", cuda: "NVIDIA graphics card", mps: "Apple graphics" };
const RETENTIONS = { "7d": "A week", "30d": "A month", "365d": "A year", "": "Until I clear it" };

/** @param {string} path @param {unknown} change */
async function saveTo(path, change) {
  await put(path, change);
  toast("good", "Saved.");
}

/** @param {Partial<Settings>} change */
const save = (change) => saveTo("/settings", change);

/** @param {string} site @param {string | null} rule */
const saveRule = (site, rule) => saveTo("/rules", { sites: { [site]: rule } });

/** @param {string} title @param {string} hint @param {boolean} on @param {(on: boolean) => unknown} onFlip */
const switchRow = (title, hint, on, onFlip) => row(title, hint, toggle(title, on, onFlip));

/** @param {Settings} settings @param {Rules} rules */
function protection({ defaults, preset, accepted_reasons }, rules) {
  const saveDefaults = (/** @type {Options} */ defaults) => save({ defaults });
  const { common, rare } = defaultRows(defaults, saveDefaults);
  const accept = Object.entries(rules.reasons).map(([reason, words]) =>
    switchRow(
      `Accept: ${words}`,
      "Such a photo then goes ahead without asking.",
      accepted_reasons.includes(reason),
      (on) =>
        save({ accepted_reasons: [...accepted_reasons.filter((other) => other !== reason), ...(on ? [reason] : [])] }),
    ),
  );
  return [
    common,
    switchRow(...HIGH_RISK, preset === "high-risk", (on) => save({ preset: on ? "high-risk" : "standard" })),
    preset === "high-risk" && notice("plain", "While this is on, faces get a solid cover, whatever is chosen above."),
    folded("More options", rare, accept),
    replacementOptions(defaults, rules, saveDefaults),
  ];
}

function addRule() {
  const address = /** @type {HTMLInputElement} */ (
    h("input", { type: "text", required: true, placeholder: "example.com" })
  );
  let rule = "ask";
  dialog({
    title: "Add a site rule",
    body: [
      h("label.field", "Site", address),
      h("p.hint", "A rule holds for exactly this address: www.example.com is not example.com."),
      h(
        "div.field",
        "Rule",
        select("Rule", RULES, rule, (chosen) => (rule = chosen)),
      ),
    ],
    confirm: "Add",
    submit: () => saveRule(address.value.includes("://") ? address.value : `https://${address.value.trim()}`, rule),
  });
}

/** @param {Settings} settings */
const uploads = ({ review, neutral_names, sites }) => [
  switchRow("Review before sending", "Shows you each photo before the site gets it.", review, (review) =>
    save({ review }),
  ),
  switchRow(
    "Neutral file names",
    "A file's name can give away a date, a place or a person.",
    neutral_names,
    (neutral_names) => save({ neutral_names }),
  ),
  row(
    "Site rules",
    "An altered face on a passport or bank form does harm, so turn Photoveil off there.",
    button([icon("globe"), "Add a site"], addRule),
  ),
  Object.entries(sites).map(([site, rule]) =>
    row(
      h("span.path", site),
      "",
      select(`Rule for ${site}`, RULES, rule, (rule) => saveRule(site, rule)),
      iconButton("cross", `Remove the rule for ${site}`, () => saveRule(site, null)),
    ),
  ),
];

/** @param {Settings} settings */
const ownModels = ({ models, index }) =>
  folded(
    "Your own models",
    row(
      "Models folder",
      "ONNX files with a card each. They replace the built-in models.",
      pathBox("Models folder", models, (path) => save({ models: path || null }), "Built-in"),
    ),
    row(
      "Reference set",
      "Made by “photoveil index build”, for the image search test.",
      pathBox("Reference set", index, (path) => save({ index: path || null }), "Built-in"),
    ),
  );

/** @param {Settings} settings @param {Status} status */
const computer = ({ device, retention_days }, status) => [
  row(
    "Device",
    status.device ? `In use now: ${DEVICES[status.device] ?? status.device}.` : "Automatic takes the fastest one.",
    select("Device", DEVICES, device, (device) => save({ device })),
  ),
  row(
    "Keep the history for",
    "Older records are deleted. Photos and the vault stay.",
    select("Keep the history for", RETENTIONS, retention_days && `${retention_days}d`, (days) =>
      save({ retention_days: days ? Number.parseInt(days, 10) : null }),
    ),
  ),
];

/** @param {AbortSignal} until */
export function settingsScreen(until) {
  const parts = [0, 1, 2, 3].map(() => h("div.live"));
  const fromFile = [
    section(
      "Protection",
      "What is done to a photo, unless a folder, a site rule or a person says otherwise.",
      parts[0],
    ),
    section("Uploads", "", parts[1]),
  ];
  follow(until, ["settings", "status"], async () => {
    // The shell says what is wrong with a broken file. No control is shown that could not be saved.
    const answers = await Promise.all(["/settings", "/rules", "/status"].map((path) => get(path))).catch(() => null);
    for (const part of fromFile) part.hidden = !answers;
    /** @type {Child[]} */
    const contents = answers
      ? [
          protection(answers[0], answers[1]),
          uploads(answers[0]),
          ownModels(answers[0]),
          computer(answers[0], answers[2]),
        ]
      : [];
    for (const [index, part] of parts.entries()) update(part, contents[index]);
  });
  const autostart = live(until, ["autostart"], async () =>
    switchRow("Start at login", "Photoveil then runs in the background.", (await get("/autostart")).on, (on) =>
      saveTo("/autostart", { on }),
    ),
  );
  return [
    h(
      "div.column",
      heading("Settings", "Changes are saved as you make them, and hold from the next photo."),
      fromFile,
      section("Paired browsers", "", pairedBrowsers(until)),
      section(
        "People",
        "Give someone an action of their own. Their cloak then hides them as a person, not only as they look in one photo.",
        peopleList(until),
      ),
      section("Models", "", modelList(until), parts[2]),
      section(
        "This computer",
        "",
        autostart,
        row("Watched folders and the vault", "", h("a.button", { href: "#/folders" }, "Open Folders")),
        parts[3],
      ),
    ),
  ];
}

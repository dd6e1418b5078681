/** A small plot of shares over time. */

import { h } from "../shared/dom.js";
import { DAY_SECONDS } from "../shared/time.js";
import { day, moment } from "../words.js";

/** @typedef {{time: number} & Record<string, number | null>} Point */

/** @param {number} share */
const exact = (share) => `${Number((share * 100).toFixed(1))}%`;

/**
 * @param {{title: string, hint: string, lines: Record<string, string>, floor?: number}} plot
 *   `lines` names the points' fields, the main one last. The axis starts at `floor`, or lower if a point does.
 * @param {Point[]} points
 */
export function plot({ title, hint, lines, floor = 0 }, points) {
  const fields = Object.keys(lines);
  const valuesOf = (/** @type {string} */ field) =>
    points.flatMap((point) => (point[field] === null ? [] : [{ time: point.time, value: Math.max(0, point[field]) }]));
  const main = valuesOf(fields[fields.length - 1]);
  const head = h(
    "figcaption",
    h(
      "div.spread",
      h("h2.title", title),
      h(
        "span.legend",
        fields.map((field) => h(field === fields.at(-1) ? "span.main" : "span", lines[field])),
      ),
    ),
    h("p.hint", hint),
  );
  if (!main.length) return h("figure.card.plot", head, h("p.muted.nothing", "Nothing was measured for these photos."));

  const low = Math.min(floor, ...main.map(({ value }) => Math.floor(value * 10) / 10));
  const [first, last] = [main[0], main[main.length - 1]];
  const x = (/** @type {number} */ time) =>
    first === last ? 50 : (100 * (time - first.time)) / (last.time - first.time);
  const y = (/** @type {number} */ value) => 100 * (1 - (value - low) / (1 - low));
  const kind = (/** @type {string} */ field) => (field === fields.at(-1) ? "main" : null);
  const when = last.time - first.time > 2 * DAY_SECONDS ? day : moment;
  const words = `${title}: from ${exact(first.value)} on ${moment(first.time)} to ${exact(last.value)} on ${moment(last.time)}.`;
  return h(
    "figure.card.plot",
    head,
    h(
      "div.chart",
      { role: "img", "aria-label": words },
      h(
        "div.levels",
        [1, (1 + low) / 2, low].map((level) => h("span", exact(level))),
      ),
      h(
        "div.area",
        h(
          "svg",
          { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
          [0, 50, 100].map((level) => h("line", { x1: 0, x2: 100, y1: level, y2: level })),
          fields.map((field) =>
            h("polyline", {
              class: kind(field),
              points: valuesOf(field)
                .map(({ time, value }) => `${x(time)},${y(value)}`)
                .join(" "),
            }),
          ),
        ),
        fields.map((field) =>
          valuesOf(field).map(({ time, value }) =>
            h("i", {
              class: kind(field),
              style: `left: ${x(time)}%; top: ${y(value)}%`,
              title: `${moment(time)}: ${exact(value)}`,
            }),
          ),
        ),
      ),
      h("div.times", h("span", when(first.time)), first !== last && h("span", when(last.time))),
    ),
  );
}

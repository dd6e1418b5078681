// The few building blocks of the extension's pages. Text only ever goes in as text.

/** @typedef {Node | string | false | 0 | null | undefined} Child */

const ICONS = {
  shield: "M12 3 5 6v5c0 4.6 2.9 8.2 7 10 4.1-1.8 7-5.4 7-10V6z",
  check: "M12 3 5 6v5c0 4.6 2.9 8.2 7 10 4.1-1.8 7-5.4 7-10V6zM9 12l2.2 2.2L15 10",
  alert: "M12 4 2.5 20h19zM12 10v4M12 17v.01",
  pause: "M9 5v14M15 5v14",
  eye: "M2 12c2.5-4.5 5.8-7 10-7s7.5 2.5 10 7c-2.5 4.5-5.8 7-10 7s-7.5-2.5-10-7zM12 9a3 3 0 1 0 .01 0",
  close: "M6 6l12 12M18 6 6 18",
  back: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
};

/** @typedef {keyof typeof ICONS} Icon */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties A string is the class.
 * @param {Child[]} children
 */
export function el(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children. The keyboard stays on the control with the same id.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement?.id;
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  if (focused) document.getElementById(focused)?.focus();
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Icon} name */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.classList.add("icon");
  svg.ariaHidden = "true";
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

/**
 * @param {string} label
 * @param {() => unknown} act
 */
export function button(label, act, className = "") {
  return el("button", { className, id: label, onclick: (event) => event.isTrusted && act() }, label);
}

/**
 * @param {Icon} name
 * @param {string} label
 * @param {() => unknown} act
 */
export function iconButton(name, label, act) {
  return el("button", { className: "bare", id: label, title: label, ariaLabel: label, onclick: act }, icon(name));
}

/**
 * A choice of one among a few.
 * @template {string} Value
 * @param {string} name
 * @param {Record<Value, string>} labels
 * @param {Value | undefined} chosen
 * @param {(value: Value) => unknown} choose
 */
export function segments(name, labels, chosen, choose) {
  const options = /** @type {Value[]} */ (Object.keys(labels)).map((value) => {
    const radio = { type: "radio", name, id: `${name} ${value}`, checked: value === chosen };
    return el("label", "", el("input", { ...radio, onchange: () => choose(value) }), labels[value]);
  });
  return el("fieldset", { className: "segments", ariaLabel: name }, ...options);
}

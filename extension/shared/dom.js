/** Builds and updates elements. Text goes in as text nodes only, so that a file's name can never become markup. */

/**
 * @typedef {Node | string | false | null | undefined} Leaf
 * @typedef {Leaf | (Leaf | (Leaf | Leaf[])[])[]} Child
 * @typedef {Record<string, unknown>} Props
 */

const SVG = new Set(["svg", "path", "circle", "line", "polyline", "text", "g"]);

/** @type {WeakMap<Node, Props>} */
const propsOf = new WeakMap();

/**
 * `h("p.note.wide", {title: "..."}, "text")`. The prop `key` tells `update` which element is which in a list.
 * @param {string} selector @param {Props | Child} [props] @param {...Child} children
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = /** @type {HTMLElement} */ (
    SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag)
  );
  const given = props?.constructor === Object;
  element.append(...nodesOf(given ? children : [/** @type {Child} */ (props), ...children]));
  setProps(element, { class: classes.join(" ") || null, ...(given ? /** @type {Props} */ (props) : {}) });
  return element;
}

/**
 * Makes `parent` hold these children, by changing what is there: focus, a half-typed word and a click that has begun
 * all outlive it.
 * @param {Element} parent @param {...Child} children
 */
export function update(parent, ...children) {
  const wanted = nodesOf(children);
  const keys = new Set(wanted.map(keyOf));
  for (const old of [...parent.childNodes]) if (keyOf(old) && !keys.has(keyOf(old))) old.remove();
  wanted.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old || keyOf(old) !== keyOf(node)) parent.insertBefore(node, old ?? null);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (!(old instanceof Element)) {
      if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
    } else {
      update(old, ...node.childNodes);
      setProps(/** @type {HTMLElement} */ (old), propsOf.get(node) ?? {});
    }
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/**
 * For a change that may move the element with the keyboard elsewhere in a list: the keyboard follows its `data-mark`.
 * @param {Element} root @param {() => void} change
 */
export function keepingFocus(root, change) {
  const before = document.activeElement;
  const mark = root.contains(before) && before?.closest("[data-mark]")?.getAttribute("data-mark");
  change();
  if (!mark || before?.isConnected) return;
  const now = root.querySelector(`[data-mark="${mark}"]`);
  /** @type {HTMLElement | null} */ (now?.querySelector(":checked, button") ?? now)?.focus({ preventScroll: true });
}

/** @param {Node} node */
const keyOf = (node) => propsOf.get(node)?.key;

/** What is left out stays as empty text, so that its neighbours keep their places. @param {Child[]} children */
const nodesOf = (children) => children.flat(3).map((child) => (child instanceof Node ? child : new Text(child || "")));

/** @param {HTMLElement} element @param {Props} props */
function setProps(element, props) {
  const before = propsOf.get(element) ?? {};
  propsOf.set(element, props);
  for (const name of Object.keys({ ...before, ...props })) {
    const value = props[name] ?? null;
    if (name.startsWith("on") || name === "checked" || name === "selected") Object.assign(element, { [name]: value });
    else if (name === "value" && element instanceof HTMLInputElement) {
      // The text in the box that has the keyboard is the user's, and so is its selection.
      if (element !== document.activeElement) element.value = String(value ?? "");
    } else if (name === "key" || value === before[name]) continue;
    // The CSP forbids the style attribute, but not the style object.
    else if (name === "style") element.style.cssText = String(value ?? "");
    else if (value === null || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
}

/** @param {Event} event */
export const inputOf = (event) => /** @type {HTMLInputElement} */ (event.target);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

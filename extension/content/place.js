// Remembers where the user put a photo, and checks that this place is still the same. The user cannot change a waiting
// page, but its own scripts and the browser's Back button can.

/** @typedef {{clientX: number, clientY: number}} Point */

/** Forms, and when each was last sent or reset. @type {WeakMap<EventTarget, number>} */
const formEndTimes = new WeakMap();

/** @param {Node} node */
function parentOf(node) {
  return node.parentElement ?? /** @type {ShadowRoot | null} */ (node.parentNode)?.host ?? null;
}

/**
 * The element and its ancestors, across shadow roots.
 * @param {Element | null} element
 * @returns {Element[]}
 */
function ancestorsOf(element) {
  return element ? [element, ...ancestorsOf(parentOf(element))] : [];
}

/** @param {Element} element */
function shadowsAround(element) {
  return ancestorsOf(element).flatMap(({ parentNode }) => (parentNode instanceof ShadowRoot ? [parentNode] : []));
}

/** All of the page's elements at a point, from the top down. @param {Point} point */
function elementsAt({ clientX, clientY }) {
  const within = (/** @type {DocumentOrShadowRoot} */ root) =>
    root.elementsFromPoint(clientX, clientY).filter((element) => !isOurs(element));
  return within(document).map((element) => innermost(element, (root) => within(root)[0] ?? null));
}

/** @param {Point} point */
function elementAt(point) {
  return elementsAt(point)[0] ?? document.documentElement;
}

function pageLines() {
  // biome-ignore lint/performance/useDomNodeTextContent: only what the user can see counts
  return new Set(document.body?.innerText.split("\n"));
}

/**
 * The attributes that stay the same when a page renders an element again. Ids and classes are often generated each
 * time.
 * @param {Element} element
 */
function signatureOf(element) {
  const names = ["type", "name", "accept", "role", "placeholder", "aria-label", "contenteditable"];
  return [element.localName, ...names.map((name) => element.getAttribute(name))].join();
}

/**
 * @param {Element} element
 * @param {string} signature
 */
function childrenLike(element, signature) {
  return [...(shadowOf(element)?.children ?? []), ...element.children].filter(
    (child) => signatureOf(child) === signature,
  );
}

class Place {
  /** Only a reset or a submit after this time counts as a change of the page. */
  since = performance.now();
  #address = location.href;
  #lines = pageLines();

  /**
   * @param {Element} element
   * @param {Point} [point]
   */
  constructor(element, point) {
    this.element = element;
    this.inPage = element.isConnected;
    this.form = /** @type {HTMLInputElement} */ (element).form ?? element.closest("form");
    this.ancestors = ancestorsOf(element).map((node) => {
      const [parent, signature] = [parentOf(node), signatureOf(node)];
      const alike = parent ? childrenLike(parent, signature) : [node];
      return { node, signature, index: alike.indexOf(node), among: alike.length, shown: node.checkVisibility() };
    });
    this.point = point && { clientX: point.clientX, clientY: point.clientY };
    this.boxes = new Map(
      (point ? [element, ...elementsAt(point)] : []).map((one) => [one, one.getBoundingClientRect()]),
    );
  }

  /**
   * The element as the page has it now, or null if the page has moved on.
   * @param {boolean} [anyway] The user has seen the page as it is now, and wants the photo there.
   */
  find(anyway = false) {
    const ended = this.form && (formEndTimes.get(this.form) ?? 0) > this.since;
    if (!anyway && (ended || location.href !== this.#address)) return null;
    if (!this.inPage) return this.element;
    const now = this.#ancestorsNow();
    // A file input is often hidden itself. What counts is the nearest thing around it that could be seen.
    if (!now || now[this.ancestors.findIndex(({ shown }) => shown)]?.checkVisibility() === false) return null;
    // An element that was rendered again may belong to another chat. In that case some of the page's text is gone, if
    // only the chat's name.
    return now[0] === this.element || anyway || this.#lines.isSubsetOf(pageLines()) ? now[0] : null;
  }

  /**
   * Like `find`, but falls back on what lay beneath the element, since a "drop here" sheet disappears when the drag
   * ends.
   * @param {boolean} [anyway]
   */
  findBeneath(anyway = false) {
    const found = this.find(anyway);
    if (found || !this.point || (this.element.isConnected && this.element.checkVisibility())) return found;
    const beneath = elementAt(this.point);
    return anyway || (this.boxes.has(beneath) && location.href === this.#address) ? beneath : null;
  }

  /** The point, moved along with the element. @param {Element} element */
  pointIn(element) {
    const { clientX = 0, clientY = 0 } = this.point ?? {};
    const now = element.getBoundingClientRect();
    const then = this.boxes.get(element) ?? (element === this.find(true) && this.boxes.get(this.element));
    return then ? { clientX: clientX + now.x - then.x, clientY: clientY + now.y - then.y } : { clientX, clientY };
  }

  /** For each element that has left the page, the one that stands exactly where it stood. */
  #ancestorsNow() {
    /** @type {Element[]} */
    const found = [];
    for (const { node, signature, index, among } of this.ancestors.toReversed()) {
      const alike = node.isConnected || !found.length ? [] : childrenLike(found[0], signature);
      if (!node.isConnected && alike.length !== among) return null;
      found.unshift(node.isConnected ? node : alike[index]);
    }
    return found;
  }
}

// All that Photoveil puts into a page: the veil, the strip that echoes what is typed meanwhile, and, in the top frame,
// the card. The card is a page of the extension, which the site cannot read.

const RAISED = "box-shadow: 0 0 0 1px #80808040, 0 2px 6px #0000001a, 0 14px 40px #00000038;";
const STYLES = {
  sheet: "all: initial; position: fixed; inset: 0; pointer-events: none",
  veil: "position: absolute; inset: 0; cursor: progress; touch-action: none",
  strip: `position: absolute; inset: auto 0 20px; margin: auto; width: fit-content; max-width: min(560px, 100vw - 32px);
    box-sizing: border-box; padding: 10px 16px; border-radius: 12px; font: 14px / 1.5 system-ui, sans-serif;
    color-scheme: light dark; color: light-dark(#181926, #ececf3); background: light-dark(#fff, #171820); ${RAISED}`,
  echo: `box-sizing: border-box; width: 100%; margin: 6px 0 3px; padding: 5px 10px; border: 0; border-radius: 7px;
    outline: 0; font: inherit; color: inherit; background: light-dark(#efeff4, #22232e)`,
  card: `position: absolute; inset: 16px 16px auto auto; width: min(372px, 100vw - 32px); height: 1px; border: 0;
    max-height: calc(100vh - 32px); border-radius: 14px; pointer-events: auto;`,
};
/** A frame may hold an SVG, whose own elements have no style. */
const XHTML = "http://www.w3.org/1999/xhtml";
const TINT = "#14152b52";
/** A file that is no photo is through before this, and nothing flashes. */
const UNSEEN_MS = 150;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} style
 * @param {(Node | string)[]} children
 */
function styled(tag, style, ...children) {
  const element = /** @type {HTMLElementTagNameMap[Tag]} */ (document.createElementNS(XHTML, tag));
  element.style.cssText = style;
  element.append(...children);
  return element;
}

/** Then what is typed must not be shown. */
function asksForPassword() {
  const fields = [...document.querySelectorAll("input"), keptCaret?.element ?? focusedElement()];
  return fields.some((field) => field.matches("[type=password]") && field.checkVisibility());
}

class Layer {
  host = styled("div", "all: initial !important; display: contents !important");
  /** An input method composes here, since a composition cannot be cancelled. */
  echo = Object.assign(styled("input", STYLES.echo), { tabIndex: -1, ariaLabel: "What you typed", spellcheck: false });
  #words = Object.assign(styled("div", ""), { role: "status" });
  #strip = styled("div", STYLES.strip, this.#words, this.echo);
  #veil = styled("div", STYLES.veil, this.#strip);
  #sheet = Object.assign(styled("div", STYLES.sheet), { popover: "manual" });
  #placing = 0;

  constructor() {
    this.host.attachShadow({ mode: "closed" }).append(this.#sheet);
    this.#veil.addEventListener("wheel", swallow);
    if (window === top) this.#veil.style.background = TINT;
  }

  /** Whether the pointer stops at the veil. If not, the page can see what lies under a point. @param {boolean} solid */
  set solid(solid) {
    this.#veil.style.pointerEvents = solid ? "auto" : "none";
  }

  lowerVeil() {
    this.solid = true;
    this.#sheet.prepend(this.#veil);
    this.#veil.animate({ opacity: [0, 0] }, UNSEEN_MS);
    this.#place();
  }

  liftVeil() {
    this.#veil.remove();
    this.#place();
  }

  /**
   * @param {string} words
   * @param {string | null} typed
   */
  say(words, typed) {
    this.#words.textContent = words;
    this.#strip.hidden = window !== top && typed === null;
    Object.assign(this.echo, { hidden: typed === null, value: typed });
    this.echo.style.setProperty("-webkit-text-security", asksForPassword() ? "disc" : "none");
    this.echo.scrollLeft = this.echo.scrollWidth;
  }

  /** Shows the card for as long as the worker keeps the port open.
   * @param {chrome.runtime.Port} port */
  showCard(port) {
    const frame = Object.assign(styled("iframe", STYLES.card), { title: "Photoveil" });
    port.onMessage.addListener(({ url, height, focus }) => {
      if (url) {
        this.#sheet.append(Object.assign(frame, { src: url }));
        this.#place();
      }
      if (height) frame.style.cssText = `${STYLES.card} ${RAISED} height: ${height}px`;
      if (focus) frame.focus();
    });
    port.onDisconnect.addListener(() => {
      frame.remove();
      this.#place();
    });
  }

  /** All outside a modal dialog is inert, and a click outside a popover closes it, so the layer moves into those.
   * It also returns if the page sweeps it away. */
  #place() {
    clearTimeout(this.#placing);
    if (!this.#sheet.firstChild) return this.host.remove();
    this.#placing = setTimeout(() => this.#place(), 500);
    const above = "dialog:modal, :popover-open";
    const home = this.host.parentElement?.matches(above) ? this.host.parentElement : null;
    const parent =
      focusedElement().closest(above) ?? home ?? document.querySelector("dialog:modal") ?? document.documentElement;
    if (this.host.parentNode !== parent || !this.host.isConnected) parent.append(this.host);
    if (!this.#sheet.matches(":popover-open")) this.#sheet.showPopover();
  }
}

/** @type {Layer | undefined} */
let builtLayer;

/** Most frames never need one. */
function layer() {
  builtLayer ??= new Layer();
  return builtLayer;
}

/** @param {EventTarget | null} node */
function isOurs(node) {
  return node === builtLayer?.host;
}

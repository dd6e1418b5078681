// Everything that Photoveil puts into a page: the overlay, the strip that shows what is typed meanwhile, and, in the
// top frame, the card. The card is a page of the extension, which the site cannot read.

const RAISED = "box-shadow: 0 0 0 1px #80808040, 0 2px 6px #0000001a, 0 14px 40px #00000038;";
const STYLES = {
  sheet: "all: initial; position: fixed; inset: 0; pointer-events: none",
  overlay: "position: absolute; inset: 0; cursor: progress; touch-action: none",
  strip: `position: absolute; inset: auto 0 20px; margin: auto; width: fit-content; max-width: min(560px, 100vw - 32px);
    box-sizing: border-box; padding: 10px 16px; border-radius: 12px; font: 14px / 1.5 system-ui, sans-serif;
    color-scheme: light dark; color: light-dark(#181926, #ececf3); background: light-dark(#fff, #171820); ${RAISED}`,
  echo: `box-sizing: border-box; width: 100%; margin: 6px 0 3px; padding: 5px 10px; border: 0; border-radius: 7px;
    outline: 0; font: inherit; color: inherit; background: light-dark(#efeff4, #22232e)`,
  card: `position: absolute; inset: 16px 16px auto auto; width: min(372px, 100vw - 32px); height: 1px; border: 0;
    max-height: calc(100vh - 32px); border-radius: 14px; pointer-events: auto;`,
};
/** Our elements are made in this namespace, since those of an SVG document could not be styled. */
const XHTML = "http://www.w3.org/1999/xhtml";
const TINT = "#14152b52";
/** The overlay is invisible at first, so that it does not flash for a file that is not a photo. */
const OVERLAY_DELAY_MS = 150;
/** How often the layer checks that it is still in the page, and on top. */
const REATTACH_MS = 500;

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

/** While the page shows a password field, typed text must not be displayed. */
function hasPasswordField() {
  const fields = [...document.querySelectorAll("input"), savedCaret?.element ?? focusedElement()];
  return fields.some((field) => field.matches("[type=password]") && field.checkVisibility());
}

class Layer {
  host = styled("div", "all: initial !important; display: contents !important");
  /** An input method composes here, since a composition cannot be cancelled. */
  echo = Object.assign(styled("input", STYLES.echo), { tabIndex: -1, ariaLabel: "What you typed", spellcheck: false });
  #words = Object.assign(styled("div", ""), { role: "status" });
  #strip = styled("div", STYLES.strip, this.#words, this.echo);
  #overlay = styled("div", STYLES.overlay, this.#strip);
  #sheet = Object.assign(styled("div", STYLES.sheet), { popover: "manual" });
  #reattachTimer = 0;

  constructor() {
    this.host.attachShadow({ mode: "closed" }).append(this.#sheet);
    this.#overlay.addEventListener("wheel", swallow);
    if (window === top) this.#overlay.style.background = TINT;
  }

  /**
   * Whether the overlay takes pointer events. If it does not, the page can find what lies under a point.
   * @param {boolean} blocksPointer
   */
  set blocksPointer(blocksPointer) {
    this.#overlay.style.pointerEvents = blocksPointer ? "auto" : "none";
  }

  showOverlay() {
    this.blocksPointer = true;
    this.#sheet.prepend(this.#overlay);
    this.#overlay.animate({ opacity: [0, 0] }, OVERLAY_DELAY_MS);
    this.#attach();
  }

  hideOverlay() {
    this.#overlay.remove();
    this.#attach();
  }

  /**
   * @param {string} words
   * @param {string | null} typed
   */
  showText(words, typed) {
    this.#words.textContent = words;
    this.#strip.hidden = window !== top && typed === null;
    Object.assign(this.echo, { hidden: typed === null, value: typed });
    this.echo.style.setProperty("-webkit-text-security", hasPasswordField() ? "disc" : "none");
    this.echo.scrollLeft = this.echo.scrollWidth;
  }

  /**
   * Shows the card for as long as the worker keeps the port open.
   * @param {chrome.runtime.Port} port
   */
  showCard(port) {
    const frame = Object.assign(styled("iframe", STYLES.card), { title: "Photoveil" });
    port.onMessage.addListener(({ url, height, focus }) => {
      if (url) {
        this.#sheet.append(Object.assign(frame, { src: url }));
        this.#attach();
      }
      if (height) frame.style.cssText = `${STYLES.card} ${RAISED} height: ${height}px`;
      if (focus) frame.focus();
    });
    port.onDisconnect.addListener(() => {
      frame.remove();
      this.#attach();
    });
  }

  /**
   * Everything outside a modal dialog is inert, and a click outside a popover closes it, so the layer moves into those.
   * It also puts itself back if the page removes it.
   */
  #attach() {
    clearTimeout(this.#reattachTimer);
    if (!this.#sheet.firstChild) return this.host.remove();
    this.#reattachTimer = setTimeout(() => this.#attach(), REATTACH_MS);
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

/** The layer is built on first use, since most frames never need one. */
function layer() {
  builtLayer ??= new Layer();
  return builtLayer;
}

/** @param {EventTarget | null} node */
function isOurs(node) {
  return node === builtLayer?.host;
}

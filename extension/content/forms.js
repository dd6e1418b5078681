// A form that is submitted while its photo is being protected waits for it.

/** @type {WeakMap<HTMLFormElement, {uploads: number, submit?: () => void}>} */
const waitingForms = new WeakMap();

/**
 * Holds back the form around `element` until the upload ends. A cancelled upload cancels the submit too.
 * @param {Element} element
 * @param {Promise<boolean>} delivered
 */
async function holdFormOf(element, delivered) {
  const form = /** @type {HTMLInputElement} */ (element).form ?? element.closest("form");
  if (!form) return;
  const waiting = waitingForms.get(form) ?? { uploads: 0 };
  waitingForms.set(form, waiting);
  waiting.uploads++;
  if (!(await delivered)) waiting.submit = undefined;
  if (--waiting.uploads) return;
  waitingForms.delete(form);
  waiting.submit?.();
}

/**
 * @param {Event} event
 * @param {HTMLFormElement | null} form
 * @param {() => void} submit
 */
function postpone(event, form, submit) {
  const waiting = form && waitingForms.get(form);
  if (!waiting) return;
  swallow(event);
  waiting.submit = submit;
}

/** The click is held, not only the submit: a required input that is still empty would fail validation before it.
 * @param {Event} event
 * @param {Element} target */
function holdSubmitButton(event, target) {
  const button = /** @type {HTMLButtonElement | null} */ (target.closest("button, input"));
  if (button && ["submit", "image"].includes(button.type)) postpone(event, button.form, () => button.click());
}

/** @param {Event} event
 * @param {Element} target */
function holdSubmit(event, target) {
  const form = /** @type {HTMLFormElement} */ (target);
  const { submitter } = /** @type {SubmitEvent} */ (event);
  const { submit, requestSubmit } = HTMLFormElement.prototype; // a field named "submit" hides the form's own
  postpone(event, form, () => (event.type === "submit" ? requestSubmit.call(form, submitter) : submit.call(form)));
}

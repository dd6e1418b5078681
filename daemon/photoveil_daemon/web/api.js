/** Talks to the daemon that served this page. */

/**
 * @typedef {Record<string, string | number | boolean | string[] | null | undefined>} Query
 * @typedef {{query?: Query, json?: unknown, body?: Blob, signal?: AbortSignal}} Call
 */

const TOKEN = "photoveil.token";
const PUBLIC = ["/health", "/sign-in", "/open"];

/** Fires `changed` after this page has changed something, and `signedout` when its token is no longer good. */
export const session = new EventTarget();

/** A failure whose message is meant for the user. */
export class Refusal extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @param {string} method @param {string} path @param {Call} call */
export async function send(method, path, { query = {}, json, body, signal } = {}) {
  const open = PUBLIC.includes(path);
  if (!open) await proveDaemon();
  const fields = Object.entries(query).flatMap(([name, given]) =>
    [given ?? []].flat().map((value) => [name, String(value)]),
  );
  const response = await fetch(`/api/v1${path}?${new URLSearchParams(fields)}`, {
    method,
    signal,
    headers: open ? {} : { Authorization: `Bearer ${localStorage.getItem(TOKEN)}` },
    body: body ?? JSON.stringify(json),
  }).catch((error) => {
    throw signal?.aborted ? error : new Refusal("unreachable", "Photoveil does not answer. Is it still running?");
  });
  if (method !== "GET") session.dispatchEvent(new Event("changed"));
  if (response.ok) return response;
  const { code, message } = await response.json();
  throw new Refusal(code, message);
}

/** @param {string} path @param {Query} [query] @returns {Promise<any>} */
export const get = async (path, query) => (await send("GET", path, { query })).json();

/** @param {string} path @param {unknown} [json] @returns {Promise<any>} */
export const post = async (path, json = {}) => (await send("POST", path, { json })).json();

/** @param {string} path @param {unknown} json */
export const put = (path, json) => send("PUT", path, { json });

/** @param {string} path @param {Query} [query] */
export const remove = (path, query) => send("DELETE", path, { query });

/** @param {ArrayBuffer} bytes */
const hex = (bytes) => Array.from(new Uint8Array(bytes), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** @param {BufferSource} bytes */
export const sha256 = async (bytes) => hex(await crypto.subtle.digest("SHA-256", bytes));

/** @type {Promise<void> | null} Requests that start together share one proof. */
let proving = null;

/** Any program can take the port while a tab stays open, so the listener shows that it knows our token first. */
export function proveDaemon() {
  proving ??= askForProof().finally(() => {
    proving = null;
  });
  return proving;
}

async function askForProof() {
  const utf8 = new TextEncoder();
  const token = utf8.encode(localStorage.getItem(TOKEN) ?? crypto.randomUUID());
  const nonce = crypto.randomUUID();
  const { proof } = await get("/health", { key: (await sha256(token)).slice(0, 16), nonce });
  const key = await crypto.subtle.importKey("raw", token, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  if (proof !== hex(await crypto.subtle.sign("HMAC", key, utf8.encode(`photoveil:${location.port}:${nonce}`)))) {
    session.dispatchEvent(new Event("signedout"));
    throw new Refusal("unauthorized", "This tab is signed out. Open Photoveil again.");
  }
}

/** Trades the one-time code in the address, if there is one, for a token. */
export async function signIn() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!code) return;
  history.replaceState(null, "", "/");
  // A spent code is no fault while an earlier token still works, and proveDaemon will tell.
  const answer = await post("/sign-in", { code }).catch(() => null);
  if (answer) localStorage.setItem(TOKEN, answer.token);
}

/** @param {() => void} then called when another tab has signed in */
export const onSignInElsewhere = (then) => addEventListener("storage", (event) => event.key === TOKEN && then());

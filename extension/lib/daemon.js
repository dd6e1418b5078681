// The daemon's HTTP API (docs/api.md).

export const DEFAULT_PORT = 7345;
const ANSWER_TIMEOUT_MS = 15_000;

/** A problem in words for the user, with the daemon's code or one of ours. */
export class Refusal extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * @param {unknown} error
 * @returns {Problem}
 */
export function problemOf(error) {
  if (error instanceof Refusal) return { code: error.code, message: error.message };
  if (error instanceof DOMException && error.name === "TimeoutError") {
    return { code: "timeout", message: "Photoveil is running on this computer, but has stopped answering." };
  }
  return { code: "unreachable", message: "Photoveil is not running on this computer." };
}

/** @typedef {{query?: string[][], body?: Blob, json?: object, signal?: AbortSignal}} Call */

export class Daemon {
  /**
   * @param {string} url
   * @param {string} [token]
   */
  constructor(url, token) {
    this.url = url;
    this.token = token;
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {Call} [call]
   */
  async request(method, path, { query, body, json, signal = AbortSignal.timeout(ANSWER_TIMEOUT_MS) } = {}) {
    const url = new URL(`/api/v1${path}`, this.url);
    url.search = String(new URLSearchParams(query));
    const headers = new Headers(this.token ? { Authorization: `Bearer ${this.token}` } : {});
    if (json) headers.set("Content-Type", "application/json");
    const response = await fetch(url, {
      method,
      headers,
      signal,
      body: json ? JSON.stringify(json) : body,
      cache: "no-store",
      credentials: "omit",
      redirect: "error",
    });
    if (response.ok) return response;
    const { code, message } = await response.json();
    throw new Refusal(code, message);
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {Call} [call]
   */
  async json(method, path, call) {
    return (await this.request(method, path, call)).json();
  }
}

/** The paired daemon, once it has proved that it knows the token. Until then the listener gets no token and no photo. */
export async function connect() {
  /** @type {{daemonUrl?: string, token?: string}} */
  const { daemonUrl, token } = await chrome.storage.local.get(["daemonUrl", "token"]);
  if (!daemonUrl || !token) throw new Refusal("unpaired", "This browser is not connected to Photoveil yet.");
  const utf8 = new TextEncoder();
  const secret = utf8.encode(token.trim());
  const key = new Uint8Array(await crypto.subtle.digest("SHA-256", secret)).toHex().slice(0, 16);
  const nonce = crypto.randomUUID();
  const port = new URL(daemonUrl).port || "80";
  const hmac = await crypto.subtle.importKey("raw", secret, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const proof = new Uint8Array(await crypto.subtle.sign("HMAC", hmac, utf8.encode(`photoveil:${port}:${nonce}`)));
  const health = await new Daemon(daemonUrl)
    .json("GET", "/health", { query: Object.entries({ key, nonce }) })
    .catch((error) => {
      if (!(error instanceof Refusal || error instanceof SyntaxError)) throw error;
    });
  if (health?.proof !== proof.toHex()) {
    const message = `What answers on port ${port} is not the Photoveil that this browser was connected to.`;
    throw new Refusal("stranger", message);
  }
  return new Daemon(daemonUrl, token.trim());
}

/**
 * Reads the daemon's rules, after changing them if asked, and notes for the content scripts where they are off.
 * @param {{sites?: Record<string, SiteRule | null>, accepted_reasons?: string[]}} [change]
 * @returns {Promise<DaemonRules>}
 */
export async function syncRules(change) {
  const rules = await (await connect()).json(change ? "PUT" : "GET", "/rules", { json: change });
  await chrome.storage.local.set({ offSites: Object.keys(rules.sites).filter((site) => rules.sites[site] === "off") });
  return rules;
}

/** What any client of the daemon needs: its refusals, its queries, and the proof that it is the daemon (docs/api.md). */

/** @typedef {Record<string, string | number | boolean | string[] | null | undefined>} Query */

/** A failure whose message is meant for the user, with the daemon's code or one of ours. */
export class Refusal extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** For the `catch` of reading a picked file. @returns {never} */
export function refuseUnreadable() {
  throw new Refusal("unreadable", "The file could not be read. It may have been moved or changed.");
}

/** @param {Response} response */
export async function accepted(response) {
  if (response.ok) return response;
  const { code, message } = await response.json();
  throw new Refusal(code, message);
}

/** A list repeats its field, and what is missing is left out. @param {string} path @param {Query} [query] */
export function route(path, query = {}) {
  const fields = Object.entries(query).flatMap(([name, given]) =>
    [given ?? []].flat().map((value) => [name, String(value)]),
  );
  return `/api/v1${path}?${new URLSearchParams(fields)}`;
}

/** @param {ArrayBuffer} bytes */
const hex = (bytes) => Array.from(new Uint8Array(bytes), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** @param {BufferSource} bytes */
export const sha256 = async (bytes) => hex(await crypto.subtle.digest("SHA-256", bytes));

/** Names a token to the daemon without giving it away. @param {string} token */
export const keyOfToken = async (token) => (await sha256(new TextEncoder().encode(token))).slice(0, 16);

/**
 * Any program can take the port, so the listener shows that it knows our token before it gets that or a photo.
 * @param {string} token @param {string} port @param {(query: Query) => Promise<{proof?: string} | undefined>} health
 */
export async function knowsToken(token, port, health) {
  const utf8 = new TextEncoder();
  const [secret, nonce] = [utf8.encode(token), crypto.randomUUID()];
  const answer = await health({ key: await keyOfToken(token), nonce });
  const key = await crypto.subtle.importKey("raw", secret, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  return answer?.proof === hex(await crypto.subtle.sign("HMAC", key, utf8.encode(`photoveil:${port || 80}:${nonce}`)));
}

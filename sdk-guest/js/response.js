// The web's `Response`, with a body that has arrived whole.

import { wrongType } from "./arguments.js";
import { Headers } from "./headers.js";
import { json, parseExactly } from "./json.js";

/** @typedef {import("@arg/sdk").Response} Declared */

/**
 * A body as text or bytes. It gives `headers` a type if they have none.
 *
 * @param {unknown} given
 * @param {Headers} headers
 * @returns {string | Uint8Array | undefined}
 */
export function bodyOf(given, headers) {
  /** @type {(type: string, text: string) => string} */
  const typed = (type, text) => {
    if (!headers.has("content-type")) headers.set("content-type", type);
    return text.toWellFormed();
  };
  if (given == null) return undefined;
  if (typeof given === "string") return typed("text/plain;charset=UTF-8", given);
  if (given instanceof ArrayBuffer) return new Uint8Array(given);
  if (ArrayBuffer.isView(given)) return new Uint8Array(given.buffer, given.byteOffset, given.byteLength);
  if (given instanceof URLSearchParams) return typed("application/x-www-form-urlencoded;charset=UTF-8", `${given}`);
  const isJson = Array.isArray(given) || [Object.prototype, null].includes(Object.getPrototypeOf(given));
  if (!isJson) throw wrongType("body", "text, bytes, URLSearchParams, or a plain object or array", given);
  return typed("application/json", json(given, "body"));
}

/** @implements {Declared} */
export class Response {
  /** @type {string | Uint8Array} */
  #body;
  url = "";
  redirected = false;
  bodyUsed = false;

  /**
   * @param {unknown} [body]
   * @param {{ status?: number, statusText?: string, headers?: import("@arg/sdk").HeadersInit }} [given]
   */
  constructor(body, { status = 200, statusText = "", headers } = {}) {
    this.status = status;
    this.statusText = statusText;
    this.ok = status >= 200 && status < 300;
    this.headers = new Headers(headers);
    this.#body = bodyOf(body, this.headers) ?? "";
  }

  #take() {
    this.bodyUsed = true;
    return this.#body;
  }

  async text() {
    const body = this.#take();
    return typeof body === "string" ? body.replace(/^\uFEFF/, "") : new TextDecoder().decode(body);
  }

  /** A 64-bit id keeps its digits, as a BigInt. */
  async json() {
    const text = await this.text();
    return /\d{16}/.test(text) ? parseExactly(text) : JSON.parse(text);
  }

  async bytes() {
    const body = this.#take();
    return typeof body === "string" ? new TextEncoder().encode(body) : body.slice();
  }

  async arrayBuffer() {
    return (await this.bytes()).buffer;
  }

  clone() {
    const { url, redirected, headers } = this;
    return Object.assign(new Response(this.#body, this), { url, redirected, headers: new Headers(headers) });
  }
}

// AbortController, and as much of events as it needs.

import { markIdle, setTimer } from "../loop.js";

/** @typedef {((event: Event) => void) | { handleEvent(event: Event): void }} Listener */

export class Event {
  /** @param {string} type */
  constructor(type) {
    this.type = String(type);
    /** @type {EventTarget | null} */
    this.target = null;
  }
}

export class EventTarget {
  /** @type {{ type: string, listener: Listener, once: boolean }[]} */
  #entries = [];

  /**
   * @param {string} type
   * @param {Listener | null} listener
   * @param {{ once?: boolean, signal?: AbortSignal }} [options]
   */
  addEventListener(type, listener, options) {
    const isKnown = this.#entries.some((entry) => entry.type === type && entry.listener === listener);
    if (!listener || isKnown || options?.signal?.aborted) return;
    this.#entries.push({ type, listener, once: Boolean(options?.once) });
    options?.signal?.addEventListener("abort", () => this.removeEventListener(type, listener));
  }

  /**
   * @param {string} type
   * @param {Listener} listener
   */
  removeEventListener(type, listener) {
    this.#entries = this.#entries.filter((entry) => entry.type !== type || entry.listener !== listener);
  }

  /** @param {Event} event */
  dispatchEvent(event) {
    event.target = this;
    for (const entry of this.#entries.filter(({ type }) => type === event.type)) {
      const { type, listener, once } = entry;
      if (!this.#entries.includes(entry)) continue;
      if (once) this.removeEventListener(type, listener);
      if (typeof listener === "function") listener.call(this, event);
      else listener.handleEvent(event);
    }
    return true;
  }
}

/** @type {(signal: AbortSignal, reason: unknown) => void} */
let abort;

export class AbortSignal extends EventTarget {
  /** @type {unknown} */
  #reason;
  /** @type {((event: Event) => void) | null} */
  onabort = null;

  static {
    abort = (signal, reason = new DOMException("This operation was aborted", "AbortError")) => {
      if (signal.aborted) return;
      signal.#reason = reason;
      const event = Object.assign(new Event("abort"), { target: signal });
      signal.onabort?.(event);
      signal.dispatchEvent(event);
    };
  }

  /** @param {unknown} [reason] */
  static abort(reason) {
    const signal = new AbortSignal();
    abort(signal, reason);
    return signal;
  }

  /** @param {number} milliseconds */
  static timeout(milliseconds) {
    const signal = new AbortSignal();
    const expire = () => abort(signal, new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    markIdle(setTimer(expire, Number(milliseconds) || 0, false));
    return signal;
  }

  /** @param {Iterable<AbortSignal>} sources */
  static any(sources) {
    const signal = new AbortSignal();
    for (const source of sources) {
      if (source.aborted) abort(signal, source.reason);
      else source.addEventListener("abort", () => abort(signal, source.reason));
    }
    return signal;
  }

  get aborted() {
    return this.#reason !== undefined;
  }

  get reason() {
    return this.#reason;
  }

  throwIfAborted() {
    if (this.aborted) throw this.#reason;
  }
}

export class AbortController {
  signal = new AbortSignal();

  /** @param {unknown} [reason] */
  abort(reason) {
    abort(this.signal, reason);
  }
}

// The web's `fetch`, for one call. The host judges it, fills in secrets and follows redirects.

import { Misuse, methods, object, optionalString, string } from "./arguments.js";
import { fromBase64, toBase64 } from "./content.js";
import { Headers } from "./headers.js";
import { Response, bodyOf } from "./response.js";

/** @import { Receipt } from "@arg/sdk" */
/** @import { Bridge } from "./bridge.js" */

/** The first are used. The rest concern only a browser, or Node. */
const OPTIONS = `method headers body redirect signal cache credentials duplex keepalive mode priority referrer
  referrerPolicy`.split(/\s+/);

/**
 * @param {unknown} url
 * @param {Record<string, any>} given
 */
function request(url, given) {
  const unknown = Object.keys(given).find((name) => !OPTIONS.includes(name));
  if (unknown) throw new Misuse(`it has no option \`${unknown}\` (options: ${OPTIONS.slice(0, 5).join(", ")})`);
  const headers = new Headers(given.headers ?? undefined);
  const body = bodyOf(given.body, headers);
  return JSON.stringify({
    method: optionalString(given.method, "method") ?? "GET",
    url: string(url instanceof URL ? url.href : url, "url"),
    headers: [...headers],
    ...(body instanceof Uint8Array ? { base64: toBase64(body) } : { text: body }),
    redirect: optionalString(given.redirect, "redirect"),
  });
}

/** @param {any} answer */
function response({ url, redirected, status, status_text: statusText, headers, text, base64 }) {
  const made = new Response(text ?? fromBase64(base64), { status, statusText });
  return Object.assign(made, { url, redirected, headers: new Headers(headers) });
}

/**
 * @param {Bridge} bridge
 * @param {number} pending
 * @param {AbortSignal | undefined} signal
 * @returns {Promise<Receipt>}
 */
async function unlessAborted(bridge, pending, signal) {
  // Once it is cancelled, collecting it fails.
  const cancel = () => void Promise.resolve(bridge.call("cancel", pending)).catch(() => {});
  if (signal?.aborted) cancel();
  signal?.addEventListener("abort", cancel);
  try {
    return await bridge.finish(pending);
  } finally {
    signal?.removeEventListener("abort", cancel);
    signal?.throwIfAborted();
  }
}

/**
 * @param {Bridge} bridge
 * @returns {typeof import("@arg/sdk").fetch}
 */
export function createFetch(bridge) {
  /**
   * @param {Receipt | number | Promise<Receipt | number>} starting
   * @param {AbortSignal | undefined} signal
   */
  async function answered(starting, signal) {
    const started = await starting;
    const { output, error } = typeof started === "number" ? await unlessAborted(bridge, started, signal) : started;
    if (error) throw bridge.failure(error);
    return response(output);
  }
  /** @type {{ fetch: typeof import("@arg/sdk").fetch }} */
  const { fetch } = methods(bridge, "sdk", {
    fetch(url, given) {
      const chosen = /** @type {Record<string, any>} */ (object(given ?? {}, "options"));
      chosen.signal?.throwIfAborted();
      return answered(bridge.call("method", "fetch", request(url, chosen)), chosen.signal ?? undefined);
    },
  });
  return fetch;
}

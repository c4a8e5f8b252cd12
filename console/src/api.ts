// Talking to the host, with the token from the address that it printed.

import { useEffect, useState } from "preact/hooks";

const TOKEN = "turnbox-token";
const POLL_MS = 1000;
const CHANGED = "turnbox-changed";

/** Takes the token out of the address, so that a copied link or a screenshot does not have it. */
export function adoptToken(): void {
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!token) return;
  localStorage.setItem(TOKEN, token);
  history.replaceState(null, "", "#/approvals");
}

type RawJSON = { rawJSON?: (text: string) => unknown };

/** An approval must not show a rounded id. */
function keepDigits(_: string, value: unknown, context?: { source: string }): unknown {
  const isRounded = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return (isRounded && context && (JSON as RawJSON).rawJSON?.(context.source)) || value;
}

async function send(path: string, body?: object): Promise<string> {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN)}`, "content-type": "application/json" };
  const request = body ? { headers, method: "POST", body: JSON.stringify(body) } : { headers };
  const response = await fetch(`api/${path}`, request).catch(() => {
    throw new Error("turnbox does not answer. Start `turnbox console` again, and open the address that it prints.");
  });
  const text = await response.text();
  if (response.ok) return text;
  throw new Error(text.startsWith("{") ? JSON.parse(text).error.message : text);
}

export async function post<T>(path: string, body: object = {}): Promise<T> {
  try {
    return JSON.parse(await send(path, body), keepDigits);
  } finally {
    dispatchEvent(new Event(CHANGED));
  }
}

export type Loaded<T> = { value?: T; error?: string };

/** What is at `path`: read again after each `post`, and every second while it `isLive`. */
export function useGet<T>(path: string, isLive: (value: T) => boolean = () => true): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T> & { path?: string }>({});
  useEffect(() => {
    let [round, timer, lastText] = [0, 0, ""];
    async function load() {
      const own = ++round;
      clearTimeout(timer);
      try {
        const text = await send(path);
        if (own !== round) return;
        const value: T = JSON.parse(text, keepDigits);
        if (text !== lastText) setLoaded({ path, value });
        lastText = text;
        if (!isLive(value)) return;
      } catch (error) {
        if (own !== round) return;
        lastText = "";
        setLoaded({ path, error: (error as Error).message });
      }
      timer = setTimeout(load, POLL_MS);
    }
    void load();
    addEventListener(CHANGED, load);
    return () => {
      round++;
      clearTimeout(timer);
      removeEventListener(CHANGED, load);
    };
  }, [path]);
  return loaded.path === path ? loaded : {};
}

export const once = () => false;

type Query = Record<string, string | null | undefined>;

/** A path for the host, or with `#/` before it for this page. */
export function pathOf(parts: string[], query: Query = {}): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return parts.map(encodeURIComponent).join("/") + (given.length ? `?${new URLSearchParams(given)}` : "");
}

export const linkTo = (parts: string[], query?: Query) => `#/${pathOf(parts, query)}`;

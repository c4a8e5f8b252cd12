// The pieces that every view is made of.

import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import type { Loaded } from "./api";
import { Message, Text } from "./text";

type Children = { children?: ComponentChildren };

/** Its heading takes the focus, so that the keyboard and a screen reader start there. */
export function Page({ title, beside, children }: Children & { title: string; beside?: ComponentChildren }) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus({ preventScroll: true }), []);
  return (
    <>
      <div class="heading">
        <h1 ref={heading} tabIndex={-1}>
          <Text of={title} />
        </h1>
        {beside}
      </div>
      {children}
    </>
  );
}

export const Section = ({ title, children }: Children & { title: string }) => (
  <section aria-label={title}>
    <h2>{title}</h2>
    {children}
  </section>
);

export const Note = ({ of, isBad = false }: { of: string; isBad?: boolean }) => (
  <p class={isBad ? "note bad" : "note"} role={isBad ? "alert" : "status"}>
    <Message of={of} />
  </p>
);

export const Empty = ({ of }: { of: string }) => (
  <p class="nothing">
    <Message of={of} />
  </p>
);

export function When<T>({ loaded, children }: { loaded: Loaded<T>; children: (value: T) => ComponentChildren }) {
  if (loaded.error) return <Note of={loaded.error} isBad />;
  return <>{loaded.value === undefined ? <p class="quiet loading">Loading…</p> : children(loaded.value)}</>;
}

export const Badge = ({ of }: { of: string }) => (
  <span class="badge" data-kind={of}>
    {of.replaceAll("_", " ")}
  </span>
);

export function Time({ of }: { of: string }) {
  const time = new Date(of);
  const dateStyle = time.toDateString() === new Date().toDateString() ? undefined : "medium";
  return (
    <time dateTime={of} title={of}>
      {time.toLocaleString(undefined, { dateStyle, timeStyle: dateStyle ? "short" : "medium" })}
    </time>
  );
}

export const duration = (ms: number) => (ms < 1000 ? `${ms.toFixed(1)} ms` : `${(ms / 1000).toFixed(1)} s`);

/** Those with no value are left out. */
export const Facts = ({ of }: { of: Record<string, ComponentChildren> }) => (
  <dl class="facts">
    {Object.entries(of)
      .filter(([, value]) => value)
      .map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{typeof value === "string" ? <Text of={value} /> : value}</dd>
        </div>
      ))}
  </dl>
);

type Columns<T> = Record<string, (item: T) => ComponentChildren>;

/** On a phone each row becomes a card. */
export function Table<T>({ of, id, columns }: { of: T[]; id: (item: T) => string; columns: Columns<T> }) {
  const cell = (value: ComponentChildren) => (typeof value === "string" ? <Text of={value} /> : value);
  return (
    <table>
      <thead>
        <tr>
          {Object.keys(columns).map((name) => (
            <th key={name}>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {of.map((item) => (
          <tr key={id(item)}>
            {Object.entries(columns).map(([name, show]) => (
              <td key={name} data-column={name}>
                {cell(show(item))}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

const PAGE_LINES = 1000;

/** The first of many lines, and a button for more. */
export function useMore<T>(lines: T[]): [T[], ComponentChildren] {
  const [count, setCount] = useState(PAGE_LINES);
  const more = lines.length > count && (
    <button class="more" onClick={() => setCount(count * 3)}>
      {(lines.length - count).toLocaleString()} more lines are not shown. Show more
    </button>
  );
  return [lines.slice(0, count), more];
}

/** Does one thing at a time, and says how that went. */
export function useAction() {
  const [state, setState] = useState<{ isBusy?: boolean; said?: string; isBad?: boolean }>({});
  async function act(work: () => Promise<string | void>) {
    if (state.isBusy) return;
    setState({ isBusy: true });
    try {
      setState({ said: (await work()) ?? undefined });
    } catch (error) {
      setState({ said: (error as Error).message, isBad: true });
    }
  }
  const button = (label: string, work: () => Promise<string | void>, kind = "") => (
    <button key={label} type="button" class={kind} aria-disabled={state.isBusy} onClick={() => act(work)}>
      {label}
    </button>
  );
  return { act, button, report: state.said && <Note of={state.said} isBad={state.isBad} /> };
}

/** What `src/native/` gives the runtime. */
declare module "turnbox:native" {
  type Calls = import("../../../sdk-guest/js/calls.js").Calls;

  export const system: {
    call<Name extends keyof Calls>(name: Name, ...args: Parameters<Calls[Name]>): ReturnType<Calls[Name]>;
    /** False once the log is full. */
    log(level: string, text: string): boolean;
    /** Has the run warn of timers if it ends with any. */
    noteTimers(count: number): void;
    /** Keeps the run from ending while there are any. */
    noteCalls(count: number): void;
    random(): number;
  };

  export const text: {
    encode(text: string): Uint8Array<ArrayBuffer>;
    /** From UTF-8, with U+FFFD for what is not. */
    decode(bytes: Uint8Array): string;
    /** Undefined for an unknown label. */
    encodingName(label: string): string | undefined;
    /** With `fatal`, the function gives undefined for a bad piece. */
    decoder(
      label: string,
      fatal: boolean,
      keepsMark: boolean,
    ): (bytes: Uint8Array, isLast: boolean) => string | undefined;
    /** Undefined for an unknown algorithm. */
    digest(algorithm: string, data: Uint8Array): Uint8Array<ArrayBuffer> | undefined;
  };

  export const url: {
    parse(input: string, base: string | undefined): Record<string, string> | undefined;
    set(href: string, part: string, value: string): Record<string, string> | undefined;
    parseQuery(query: string): [string, string][];
    escapeQuery(text: string): string;
  };

  export const collation: {
    comparer(
      sensitivity: string,
      caseFirst: string,
      numeric: boolean,
      ignorePunctuation: boolean,
    ): (a: string, b: string) => number;
  };
}

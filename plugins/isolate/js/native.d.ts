/** What `src/native/` gives the runtime. */
declare module "turnbox:native" {
  type Calls = import("../../../sdk-guest/js/calls.js").Calls;

  export const system: {
    call<Name extends keyof Calls>(name: Name, ...args: Parameters<Calls[Name]>): ReturnType<Calls[Name]>;
    /** Calls a function of one of the guests in `plugins/libraries`. */
    compute(library: string, name: string, ...args: unknown[]): any;
    /** False once the log is full. */
    log(level: string, text: string): boolean;
    /** Gives the reason if the picture is refused. */
    show(mediaType: string, data: Uint8Array): string | undefined;
    /** Has the run warn of timers if it ends with any. */
    noteTimers(count: number): void;
    /** Keeps the run from ending while there are any. */
    noteCalls(count: number): void;
    random(): number;
  };

  export const modules: {
    /** Gives an ES module's code, or a CommonJS module's function. */
    compile(
      name: string,
      source: string,
    ): string | ((exports: object, require: (specifier: unknown) => unknown, module: { exports: unknown }) => void);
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
    /** A locale's tag in its usual spelling. Undefined if it is none. */
    locale(tag: string): string | undefined;
    comparer(locale: string, sensitivity: string, ignorePunctuation: boolean): (a: string, b: string) => number;
  };
}

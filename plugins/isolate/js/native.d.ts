/** What `src/native/` gives the runtime. */
declare module "turnbox:native" {
  type Bridge = import("../../../sdk-guest/js/bridge.js").Bridge;
  type Receipt = import("@arg/sdk").Receipt;

  export const workspace: Bridge["workspace"];
  export const turn: Bridge["turn"];

  export const actions: Omit<Bridge["actions"], "run" | "runBatch"> & {
    run(id: string, input: string): Receipt | Promise<Receipt>;
    startBatch(ids: string[], inputs: string[]): (Receipt | Promise<Receipt>)[];
    finish(call: number): Receipt;
  };

  export const shell: {
    start(...request: Parameters<Bridge["command"]>): number;
    finish(call: number): import("@arg/sdk").CommandResult;
  };

  export const system: Pick<Bridge, "misused" | "unsupported"> & {
    startTool: Bridge["tool"];
    /** False once the log is full. */
    log(level: string, text: string): boolean;
    /** Milliseconds since the run began. */
    elapsed(): number;
    random(): number;
    randomBytes(count: number): Uint8Array;
    /** Sleeps until a call ends, which it gives, or until the time is up. */
    wait(timeoutMs: number | undefined): number | undefined;
  };

  export const text: {
    encode(text: string): Uint8Array<ArrayBuffer>;
    /** Undefined if `fatal` is set and the bytes are not UTF-8. */
    decode(bytes: Uint8Array, fatal: boolean): string | undefined;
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

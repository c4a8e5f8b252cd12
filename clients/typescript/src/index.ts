/// <reference lib="esnext.disposable" preserve="true" />

// Runs what AI agents write, with exactly the authority of the agent's current turn.

export { action, type Action, type Actions, type Context, type Schema } from "./actions.ts";
export { Host, type HostOptions } from "./host.ts";
export { Turn, type RunOptions, type TurnOptions } from "./turn.ts";
export * from "./types.ts";

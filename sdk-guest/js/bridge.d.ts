import type { Failure, Receipt } from "@arg/sdk";
import type { Calls } from "./calls.js";

/** What the SDK needs from wherever it runs. */
export interface Bridge {
  /** Answers at once or with a promise, and fails by throwing an `SdkError`. */
  call<Name extends keyof Calls>(
    name: Name,
    ...args: Parameters<Calls[Name]>
  ): ReturnType<Calls[Name]> | Promise<ReturnType<Calls[Name]>>;
  /** Waits for an Action that is under way, while other calls go on. */
  finish(pending: number): Promise<Receipt>;
  /** Makes the error to throw for a failure that the host reported. */
  failure(failure: Failure): Error;
}

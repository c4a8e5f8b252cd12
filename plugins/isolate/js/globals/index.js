// Installs the globals beyond ECMAScript.
//
// All of this is evaluated before the snapshot. A run maps that memory and pays only for the
// pages it touches, so a global that it never uses costs it nothing.

import { system } from "turnbox:native";
import { digitsOf } from "../../../../sdk-guest/js/json.js";
import { Intl, installLocaleMethods } from "../intl/index.js";
import { AbortController, AbortSignal, Event, EventTarget } from "./abort.js";
import { Buffer } from "./buffer.js";
import { structuredClone } from "./clone.js";
import { console } from "./console.js";
import { crypto } from "./crypto.js";
import { Date } from "./date.js";
import { TextDecoder, TextEncoder } from "./encoding.js";
import { URLSearchParams } from "./search-params.js";
import { performance, timers } from "./time.js";
import { URL } from "./url.js";

const globals = {
  AbortController,
  AbortSignal,
  Buffer,
  Date,
  Event,
  EventTarget,
  Intl,
  TextDecoder,
  TextEncoder,
  URL,
  URLSearchParams,
  console,
  crypto,
  input: undefined,
  performance,
  // Bundles find the global object under this name.
  self: globalThis,
  structuredClone,
  ...timers,
};

for (const [name, value] of Object.entries(globals)) {
  Object.defineProperty(globalThis, name, { value, writable: true, configurable: true, enumerable: false });
}

// What came as JSON can be JSON again, though a large integer in it is a BigInt.
Object.defineProperty(BigInt.prototype, "toJSON", {
  value() {
    return digitsOf(this);
  },
  writable: true,
  configurable: true,
});
// QuickJS's own generator was seeded when the snapshot was made.
Math.random = system.random;
// The SDK's frames count towards this, and are left out of what is reported.
Object.assign(Error, { stackTraceLimit: 16 });
installLocaleMethods();

// Times one peer, with different source each time, and prints its median in microseconds.

import assert from "node:assert/strict";

/** @typedef {{ count: number, run(n: number): unknown }} Case `run` must give `n + 1`. */

/** An expression that must come out true, for the cases that otherwise run one line. */
const work = process.argv[3];

/** @param {number} n */
const oneLine = (n) => (work ? `${work} ? ${n} + 1 : 0` : `${n} + 1`);

/** @param {string} call */
const hundredTimes = (call) => `for (let i = 0; i < 100; i++) ${call};`;

/**
 * turnbox's own client, so that it is timed as the others are.
 * @param {number} count
 * @param {string} start
 * @returns {Promise<Case>}
 */
async function client(count, start) {
  const { Host } = await import("../../clients/typescript/src/index.ts");
  const host = await Host.start({ actions: { noop: { effect: "read", run() {} } } });
  const turn = await host.turn();
  return { count, run: async (n) => (await turn.runCode(`${start} return ${n} + 1`)).value };
}

/**
 * @param {(n: number) => string} source
 * @param {boolean} hasCallback
 * @returns {Promise<Case>}
 */
async function isolatedVm(source, hasCallback) {
  const { default: ivm } = await import("isolated-vm");
  return {
    count: work ? 5 : 300,
    run(n) {
      const isolate = new ivm.Isolate();
      const context = isolate.createContextSync();
      if (hasCallback) context.global.setSync("noop", () => null);
      const value = context.evalSync(source(n));
      isolate.dispose();
      return value;
    },
  };
}

/** @type {Record<string, () => Promise<Case>>} */
const CASES = {
  async "quickjs-emscripten"() {
    const quickJs = await (await import("quickjs-emscripten")).getQuickJS();
    return {
      count: work ? 5 : 2000,
      run(n) {
        const runtime = quickJs.newRuntime();
        const context = runtime.newContext();
        const value = context.unwrapResult(context.evalCode(oneLine(n))).consume(context.getNumber.bind(context));
        context.dispose();
        runtime.dispose();
        return value;
      },
    };
  },

  "isolated-vm": () => isolatedVm(oneLine, false),

  // Synchronous callbacks, which are isolated-vm's fastest.
  "isolated-vm-calls": () => isolatedVm((n) => `${hundredTimes("noop(i)")} ${n} + 1`, true),

  "client-run": () => client(3000, ""),

  "client-calls": () => client(300, `import { tools } from "@arg/sdk"; ${hundredTimes("await tools.noop({ i })")}`),

  async "vercel-run-calls"() {
    const { run } = await import("run");
    const hostFunctions = { tools: { noop: () => null } };
    return {
      count: 30,
      async run(n) {
        const result = await run({ source: `${hundredTimes("await tools.noop(i)")} return ${n} + 1;`, hostFunctions });
        return result.status === "completed" && result.value;
      },
    };
  },
};

const { count, run } = await CASES[process.argv[2]]();
const times = [];
for (let n = 0; n < count * 1.1; n++) {
  const started = performance.now();
  const value = await run(n);
  times.push((performance.now() - started) * 1000);
  assert.equal(value, n + 1);
}
console.log(times.slice(-count).sort((a, b) => a - b)[count >> 1]);
// A peer's worker threads would keep the process alive.
process.exit(0);

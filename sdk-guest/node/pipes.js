// Reaches the host through named pipes, in a sandbox that allows no socket.

import { randomBytes } from "node:crypto";
import { closeSync, constants, openSync, writeSync } from "node:fs";
import { Socket } from "node:net";

const { O_NONBLOCK, O_RDONLY, O_WRONLY } = constants;
const TIMEOUT_MS = 10_000;

/**
 * Waits until the host has made a pipe, and reads from it.
 * @param {string} path
 */
function openWhenReady(path) {
  const [deadline, nothing] = [Date.now() + TIMEOUT_MS, new Int32Array(new SharedArrayBuffer(4))];
  for (;;) {
    try {
      return openSync(path, O_WRONLY | O_NONBLOCK);
    } catch (cause) {
      const { code } = /** @type {NodeJS.ErrnoException} */ (cause);
      if ((code !== "ENOENT" && code !== "ENXIO") || Date.now() > deadline) throw cause;
      Atomics.wait(nothing, 0, 0, 1);
    }
  }
}

/**
 * @param {string} folder
 * @returns {[answers: Socket, requests: Socket]}
 */
export function connectByPipes(folder) {
  const [name, knock] = [randomBytes(16).toString("hex"), openSync(`${folder}/in/knock`, O_WRONLY | O_NONBLOCK)];
  writeSync(knock, `${name}\n`);
  closeSync(knock);
  const requests = new Socket({ fd: openWhenReady(`${folder}/in/${name}`), readable: false, writable: true });
  const answers = openSync(`${folder}/out/${name}`, O_RDONLY | O_NONBLOCK);
  return [new Socket({ fd: answers, readable: true, writable: false }), requests.unref()];
}

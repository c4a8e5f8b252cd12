/** @import { ErrorCode } from "@arg/sdk" */

export class SdkError extends Error {
  /**
   * @param {ErrorCode} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

Object.defineProperty(SdkError.prototype, "name", {
  value: "SdkError",
  writable: true,
  configurable: true,
});

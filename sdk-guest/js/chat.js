import { after, methods } from "./arguments.js";
import { fields, toolsOf } from "./tools.js";

/**
 * @param {import("./bridge.js").Bridge} bridge
 * @returns {typeof import("@arg/sdk").chat}
 */
export function createChat(bridge) {
  const call = toolsOf(bridge, "chat");
  /**
   * @param {string} method
   * @returns {(chat: any, message?: unknown, given?: unknown) => any}
   */
  const sender = (method) => (chat, message, given) =>
    call(
      method,
      message === undefined
        ? fields("chatId", chat)
        : { chatId: chat?.chat_id ?? chat, ...fields("message", message), ...fields("options", given) },
    );

  return methods(bridge, "chat", {
    list: (given) => after(call("list", fields("limit", given)), ({ chats }) => chats),
    search: (query, given) =>
      after(call("search", { ...fields("query", query), ...fields("limit", given) }), ({ messages }) => messages),
    get: (/** @type {any} */ chat, given) =>
      call("get", { chatId: chat?.chat_id ?? chat?.chatId ?? chat, ...fields("limit", given) }),
    status: (/** @type {any} */ sent) =>
      call("status", { callId: sent?.call_id ?? sent?.callId ?? sent?.chat_id ?? sent?.chatId ?? sent }),
    create: (given) => call("create", fields("title", given)),
    start: (given) => call("start", fields("message", given)),
    send: sender("send"),
    continue: sender("continue"),
  });
}

import { system } from "turnbox:native";
import { flag, options, string } from "../../../../sdk-guest/js/arguments.js";
import { functions } from "./functions.js";

const call = system.compute.bind(null, "html");

/** @type {typeof import("@arg/sdk").html} */
export const html = functions("html", {
  select: (text, selector) => call("html.select", string(text, "text"), string(selector, "selector")),
  tables: (text) => call("html.tables", string(text, "text")),
  toMarkdown: (text) => call("html.toMarkdown", string(text, "text")),
  fromMarkdown: (text, given) =>
    call("html.fromMarkdown", string(text, "text"), flag(options(given, "html").html, "html")),
});

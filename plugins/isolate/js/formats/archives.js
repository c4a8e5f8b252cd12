import { system } from "turnbox:native";
import { Misuse, array, object, options, string, strings } from "../../../../sdk-guest/js/arguments.js";
import { bytes, optionalCount, textOrBytes } from "./input.js";
import { functions } from "./functions.js";

/** @param {unknown} item It may be one that `read` gave. */
function newFile(item) {
  const file = object(item, "each file");
  if (file.link !== undefined) throw new Misuse(`\`${file.path}\` is a link, and only files can be written`);
  return {
    path: string(file.path, "path"),
    content: textOrBytes(file.content ?? file.bytes, "content"),
    mode: optionalCount(file.mode, "mode") ?? 0o644,
  };
}

/**
 * @param {"zip" | "tar"} format
 * @returns {import("@arg/sdk").Archives}
 */
function archives(format) {
  /** @type {(archive: unknown, paths?: string[]) => import("@arg/sdk").ArchivedFile[]} */
  const entries = (archive, paths) => system.compute("formats", `${format}.read`, bytes(archive, "bytes"), paths);
  return functions(format, {
    list: (archive) => entries(archive, []),
    read(archive, given) {
      const { paths } = options(given, "paths");
      if (paths == null) return entries(archive);
      const wanted = strings(paths, "paths");
      const files = entries(archive, wanted).filter((file) => file.bytes);
      const found = new Set(files.map((file) => file.path));
      const missing = wanted.find((path) => !found.has(path));
      if (missing !== undefined) throw new Misuse(`it holds no \`${missing}\`; ${format}.list shows what it does`);
      return files;
    },
    write: (files) => system.compute("formats", `${format}.write`, array(files, "files").map(newFile)),
  });
}

/** @type {typeof import("@arg/sdk").gzip} */
export const gzip = functions("gzip", {
  compress: (content) => system.compute("formats", "gzip.compress", textOrBytes(content, "content")),
  decompress: (content) => system.compute("formats", "gzip.decompress", bytes(content, "bytes")),
});

export const [tar, zip] = [archives("tar"), archives("zip")];

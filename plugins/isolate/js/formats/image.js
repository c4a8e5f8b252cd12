import { system } from "turnbox:native";
import { optionalString, options } from "../../../../sdk-guest/js/arguments.js";
import { bytes, optionalCount, textOrBytes } from "./input.js";
import { functions } from "./functions.js";
import { issue } from "../faults.js";

/** @param {unknown} given */
function area(given) {
  const { x, y, left, top, width, height } = options(given, "x", "y", "left", "top", "width", "height");
  const sides = Object.entries({ x: x ?? left, y: y ?? top, width, height });
  return sides.map(([name, value]) => optionalCount(value, `crop.${name}`) ?? 0);
}

const call = system.compute.bind(null, "images");

/** @type {typeof import("@arg/sdk").image} */
export const image = functions("image", {
  info: (file) => call("image.info", bytes(file, "bytes")),
  convert(file, given) {
    const chosen = options(given, "width", "height", "fit", "crop", "format", "quality", "page");
    return call("image.convert", bytes(file, "bytes"), {
      width: optionalCount(chosen.width, "width"),
      height: optionalCount(chosen.height, "height"),
      fit: optionalString(chosen.fit, "fit"),
      crop: chosen.crop == null ? undefined : area(chosen.crop),
      format: optionalString(chosen.format, "format"),
      quality: optionalCount(chosen.quality, "quality"),
      page: optionalCount(chosen.page, "page"),
    });
  },
  fromSvg: (text, given) =>
    call("image.fromSvg", textOrBytes(text, "text"), optionalCount(options(given, "width").width, "width")),
  show(file) {
    const [mediaType, data] = call("image.show", textOrBytes(file, "bytes"), null);
    const refusal = system.show(mediaType, data);
    if (refusal !== undefined) throw issue("too_large", refusal);
  },
});

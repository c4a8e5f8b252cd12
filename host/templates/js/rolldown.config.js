// How plugin.js and its packages are bundled.
export default {
  // The host provides these modules.
  external: [/^(turnbox|wasi):/],
  transform: { target: "esnext" },
  // Libraries test for this, which is there and does not work.
  output: { banner: "delete globalThis.location;" },
};

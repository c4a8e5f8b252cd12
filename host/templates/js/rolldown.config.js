// How plugin.js and its packages are bundled.
export default {
  // The host provides these modules.
  external: [/^turnbox:/],
  transform: { target: "esnext" },
  // Libraries test for these two, which are there and do not work.
  output: { banner: "delete globalThis.location; delete globalThis.fetch;" },
};

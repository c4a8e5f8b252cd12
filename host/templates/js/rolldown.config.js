// How plugin.js and its packages are bundled.
export default {
  // The host provides these modules.
  external: [/^turnbox:/],
  transform: { target: "esnext" },
  // Libraries look for `location` to find out whether they are in a browser, and reading it throws.
  output: { banner: "delete globalThis.location;" },
};

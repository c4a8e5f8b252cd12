/* global path */

const PATHS = [
  "",
  ".",
  "..",
  "/",
  "//",
  "a",
  "a/",
  "/a",
  "//a",
  "a//b/",
  "/a/../..",
  "../a/./b.c.d",
  ".rc",
  "a.",
  "a/..",
];
const URLS = [
  "../b?q=1 2#h é",
  "//Bücher.example:443/a/./b",
  "HTTP://u:p@0x7f.1:81/%7e a",
  "data:,x",
  "http://[::1]",
  "http://",
];
const ENCODINGS = ["utf8", "hex", "base64", "base64url", "latin1", "ascii", "utf16le"];
const BYTES = [0xef, 0xbb, 0xbf, 0x68, 0xc3, 0xa9, 0xf0, 0x9f, 0x98, 0x80, 0xff, 0x41, 0xe2, 0x82];

const parts = (url) =>
  "href origin protocol username password host hostname port pathname search hash".split(" ").map((key) => url[key]);

const CASES = {
  ...Object.fromEntries(
    ["normalize", "dirname", "basename", "extname", "isAbsolute", "parse"].map((name) => [
      name,
      () => PATHS.map((p) => path[name](p)),
    ]),
  ),
  join: () => PATHS.flatMap((a) => PATHS.map((b) => path.join(a, b))),
  relative: () => PATHS.flatMap((a) => PATHS.map((b) => path.relative(`/${a}`, `/${b}`))),
  resolve: () => PATHS.flatMap((a) => PATHS.map((b) => path.posix.resolve(path.sep, a, b))),
  format: () =>
    [...PATHS.map((p) => path.parse(p)), { name: "a", ext: "js" }, { dir: "d", base: "b" }].map(path.format),
  glob: () =>
    ["*.js", "**/*.{js,ts}", "a/**", "[!b]/?.ts", "**.js", "**/*.@(js|ts)", "!(a).js", "+(a|b).js", "a+b,c.js"].map(
      (glob) =>
        ["a.js", ".a.js", "a/b.ts", "a/.c/b.js", "a/c/b.js", "a+b,c.js"].map((name) => path.matchesGlob(name, glob)),
    ),
  statics: () => [
    "a-42-b".replace(/(\d)(\d)/, ""),
    RegExp.$1,
    RegExp.$3,
    RegExp.lastMatch,
    RegExp.rightContext,
    RegExp["$+"],
  ],
  legacy: () =>
    ["shift_jis", "gbk", "koi8-r", "euc-kr"].map((label) => {
      const decoder = new TextDecoder(label);
      return decoder.decode(Uint8Array.of(0xe0), { stream: true }) + decoder.decode(Uint8Array.of(0xbf));
    }),
  suffix: () => [path.basename("d/a.js", ".js"), path.basename("d/.js", ".js")],

  urls: () => URLS.map((url) => URL.canParse(url, "https://e.com/x/y/") && parts(new URL(url, "https://e.com/x/y/"))),
  invalidUrl: () => new URL("nope"),
  setters() {
    const url = new URL("http://a.com/p?x=1");
    const { searchParams } = url;
    Object.assign(url, {
      protocol: "https",
      port: "bad",
      hostname: "B.org",
      pathname: "a b",
      hash: "z",
      search: "y=2",
    });
    searchParams.append("k é", "a&b=c+d");
    return [parts(url), JSON.stringify(url), searchParams.get("y")];
  },
  params() {
    const params = new URLSearchParams("?b=1&a=%zz+x&b=2&c&=");
    const seen = [[...params], params.getAll("b"), params.has("b", "3"), params.size];
    params.set("b", 9);
    params.delete("c");
    params.sort();
    return [seen, `${params}`, `${new URLSearchParams({ a: 1 })}`, `${new URLSearchParams([["*~", "\ud800"]])}`];
  },

  encode: () => [...new TextEncoder().encode("aé😀\ud800")],
  encodeInto: () => [1, 2, 3, 6, 7].map((size) => new TextEncoder().encodeInto("aé😀", new Uint8Array(size))),
  decode: () => ["utf-8", "utf-16le", "utf-16be"].map((name) => new TextDecoder(name).decode(Uint8Array.from(BYTES))),
  fatal: () => new TextDecoder("utf-8", { fatal: true }).decode(Uint8Array.from(BYTES)),
  stream() {
    const decoder = new TextDecoder();
    return BYTES.map((byte) => decoder.decode(Uint8Array.of(byte), { stream: true })).join("") + decoder.decode();
  },
  base64: () => [btoa("é"), atob(" 6Q ")],
  badBase64: () => atob("*"),

  bufferTo: () => ENCODINGS.map((encoding) => Buffer.from(BYTES).toString(encoding)),
  bufferFrom: () => ENCODINGS.map((encoding) => [...Buffer.from("6a_Z-+ é==x", encoding)]),
  bufferMethods() {
    const buffer = Buffer.concat([Buffer.from("hello "), Buffer.alloc(6, "ab"), Uint8Array.of(1, 2)]);
    buffer.slice(0, 1).write("J");
    buffer.writeUInt16BE(0x4142, 6);
    Buffer.from("xyz").copy(buffer, 12);
    return [
      JSON.stringify(buffer),
      [buffer.indexOf("ab"), buffer.lastIndexOf("ab"), buffer.indexOf(108, -12), buffer.includes("q")],
      [buffer.readInt32LE(1), buffer.readDoubleBE(0), `${buffer.readBigUInt64LE(2)}`],
      [Buffer.isBuffer(buffer.subarray(1)), Buffer.byteLength("é😀"), buffer.equals(Buffer.from(buffer))],
      [
        Buffer.compare(Buffer.from("a"), Buffer.from("ab")),
        buffer.toString("utf8", 1, 4),
        buffer instanceof Uint8Array,
      ],
    ];
  },

  clone() {
    const shared = [new Date(5), /a/gi, new Map([[{}, new Set([1n])]]), Int16Array.of(1, 2), new RangeError("r")];
    const original = {
      shared,
      again: shared,
      instance: new (class A {
        a = 1;
      })(),
    };
    original.self = original;
    const copy = structuredClone(original);
    const [date, pattern, map, numbers, error] = copy.shared;
    return [
      [copy.self === copy, copy.shared === copy.again, copy.shared === shared, copy.instance.constructor.name],
      [date.getTime(), `${pattern}`, [...map.values()][0].has(1n), [...numbers], `${error}`],
    ];
  },
  cloneFunction: () => structuredClone({ f() {} }),

  async abort() {
    const controller = new AbortController();
    const seen = [];
    const any = AbortSignal.any([controller.signal]);
    controller.signal.addEventListener("abort", (event) => seen.push(event.type), { once: true });
    controller.abort();
    controller.abort("again");
    const timeout = AbortSignal.timeout(1);
    await new Promise((resolve) => setTimeout(resolve, 30));
    return [seen, controller.signal.reason.name, any.aborted, timeout.reason.name];
  },
  throwIfAborted: () => AbortSignal.abort().throwIfAborted(),

  digests: () =>
    Promise.all(
      ["SHA-1", "sha-256", { name: "SHA-384" }, "SHA-512"].map(async (name) =>
        Buffer.from(await crypto.subtle.digest(name, Uint8Array.from(BYTES).subarray(2))).toString("hex"),
      ),
    ),
  unknownDigest: () => crypto.subtle.digest("MD5", new Uint8Array()),
  uuid: () => /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/.test(crypto.randomUUID()),
  tooRandom: () => crypto.getRandomValues(new Uint8Array(65537)),
};

export default () =>
  Promise.all(
    Object.entries(CASES).map(async ([name, body]) => [
      name,
      await (async () => body())().catch((error) => error.name),
    ]),
  );

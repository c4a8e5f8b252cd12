/** Formats. These are synchronous, cost no call and need no grant. Bad input throws `invalid_document`. */
declare module "@arg/sdk" {
  export type Bytes = ArrayBuffer | ArrayBufferView;
  /** Arrays of cells, or objects whose keys are the columns. */
  export type Rows = Iterable<readonly unknown[] | object>;

  export interface CsvOptions {
    /** By default, whichever of `,` `;` `|` and a tab fits. */
    delimiter?: string;
    /** True by default. False gives arrays, and names stand for a header that the file lacks. */
    header?: boolean | string[];
    /** How many lines come before the header. */
    skipRows?: number;
    /** Of bytes that are not UTF-8 and have no byte order mark, such as `windows-1252`. */
    encoding?: string;
  }
  export type CsvRow<Options> = Options extends { header: false } ? string[] : Record<string, string>;

  /** CSV and TSV tables. Every cell is a string, and empty rows are passed over. */
  export const csv: {
    parse<const O extends CsvOptions>(source: Data | Iterable<Data>, options?: O): CsvRow<O>[];
    /** One row at a time. For a file of any size: `for (const row of csv.rows(await fs.stream(path)))`. */
    rows<const O extends CsvOptions>(source: Data | Iterable<Data>, options?: O): IteratorObject<CsvRow<O>>;
    /** Text that a spreadsheet would take for a formula gets a `'` before it, unless `formulas` is set. */
    stringify(
      rows: Rows,
      options?: { delimiter?: string; columns?: string[]; header?: boolean; formulas?: boolean },
    ): string;
  };

  export type Cell = string | number | boolean | null;

  /** Excel spreadsheets and workbooks. It reads xlsx, xlsm, xlsb, xls and ods. */
  export const xlsx: {
    /** `rows[0][0]` is A1, and a header is a row like any other. A date is ISO text, and a formula its saved value. */
    read(bytes: Bytes): { name: string; rows: Cell[][]; hidden?: true }[];
    /** A cell may be a Date, or `{ formula: "SUM(A1:A3)" }`. A string is always text. Objects get a header row. */
    write(sheets: readonly NewSheet[]): Uint8Array;
  };

  export interface NewSheet {
    name?: string;
    rows: Rows;
    columns?: string[];
    /** Number formats by the names in the first row, such as `{ Total: "#,##0.00 €" }`. */
    formats?: Record<string, string>;
    /** True by default where rows are objects. */
    boldHeader?: boolean;
    hidden?: boolean;
  }

  export interface Database {
    /** Parameters are `?` with an array, or `:name` with an object. An integer over 2^53 is a BigInt. */
    query<Row = any>(sql: string, ...params: unknown[]): Row[];
    /** Runs one statement or several. */
    run(sql: string, ...params: unknown[]): { changes: number; lastInsertRowid: number };
    /** Adds objects, and makes the table if need be. There, a column of numbers as text becomes numbers. */
    insert(
      table: string,
      rows: Iterable<object>,
      options?: { types?: Record<string, "integer" | "real" | "text"> },
    ): number;
    /** The database's file, for `fs.write`. */
    export(): Uint8Array;
    /** Frees its memory before the run ends. */
    close(): void;
  }

  /** SQL on a SQLite database in memory: for a .db file, or to join and group tables. */
  export const sqlite: { open(bytes?: Bytes): Database };

  /** YAML 1.2, with `<<` merges. Comments are not kept, so change a file's value with `fs.edit`. */
  export const yaml: {
    /** With `tags`, a tag such as `!Ref x` is `{ "!Ref": "x" }`. */
    parse<T = any>(text: Data, options?: { tags?: boolean }): T;
    /** Each document of a file that has several. */
    parseAll<T = any>(text: Data, options?: { tags?: boolean }): T[];
    stringify(value: unknown): string;
  };

  /** TOML. A date is ISO text. Comments are not kept, so change a file's value with `fs.edit`. */
  export const toml: {
    parse<T = any>(text: Data): T;
    stringify(value: object): string;
  };

  export interface XmlElement {
    /** With its prefix, as written. */
    name: string;
    attributes: Record<string, string>;
    /** Where text stands between elements, it is among them with the name `#text`. */
    children: XmlElement[];
    /** Empty if it holds only elements. */
    text: string;
  }
  export type NewXml = { name: string; attributes?: object; children?: (NewXml | string)[]; text?: unknown };

  /** XML, such as JUnit reports, feeds and pom.xml. It loads and expands no entity, and keeps no comment. */
  export const xml: {
    /** Gives the root element. */
    parse(text: Data): XmlElement;
    stringify(root: NewXml): string;
  };

  /** HTML pages, and Markdown. */
  export const html: {
    /** The elements that match a CSS selector. `html` is the whole element, and can be selected from again. */
    select(
      text: string,
      selector: string,
    ): { name: string; text: string; html: string; attributes: Record<string, string> }[];
    /** Each table, as rows of cells. */
    tables(text: string): string[][][];
    /** A page's content, without its navigation. */
    toMarkdown(text: string): string;
    /** HTML in the Markdown stays text, unless `html` is set. */
    fromMarkdown(text: string, options?: { html?: boolean }): string;
  };

  export interface ArchivedFile {
    path: string;
    size: number;
    mode: number;
    /** Where it leads, if it is a link. */
    link?: string;
    /** For its text, use `new TextDecoder().decode(bytes)`. */
    bytes: Uint8Array;
  }

  export interface Archives {
    /** Its files, or with `paths` only those. Folders are left out. */
    read(bytes: Bytes, options?: { paths?: string[] }): ArchivedFile[];
    /** Unpacks nothing. */
    list(bytes: Bytes): Omit<ArchivedFile, "bytes">[];
    write(files: readonly ({ path: string; content: Data; mode?: number } | ArchivedFile)[]): Uint8Array;
  }

  /** Zip archives: unzip and pack. A docx, pptx or xlsx file is one too. */
  export const zip: Archives;
  /** Tar archives. It reads .tar.gz, .tar.xz and .tar.bz2 as well; to write one, use `gzip.compress(tar.write(files))`. */
  export const tar: Archives;

  /** Gzip compression, as in .gz files. It also reads xz and bzip2. */
  export const gzip: {
    compress(content: Data): Uint8Array;
    decompress(bytes: Bytes): Uint8Array;
  };

  /** Comparing two texts. */
  export const diff: {
    /** A unified diff that `fs.applyPatch` and git accept. Empty if they are the same. */
    unified(before: string, after: string, options?: { path?: string; context?: number }): string;
  };

  export type ImageFormat = "png" | "jpeg" | "gif" | "webp" | "bmp" | "tiff";

  /** Pictures and photos: resize, crop, convert, draw a chart from SVG, and show one to the model. */
  export const image: {
    info(bytes: Bytes): { width: number; height: number; format: ImageFormat; pages?: number };
    /** Crops, and then scales. One side alone keeps the shape; with both, `fit` is `fill` by default. */
    convert(
      bytes: Bytes,
      options?: {
        width?: number;
        height?: number;
        fit?: "fill" | "inside" | "cover";
        crop?: { x: number; y: number; width: number; height: number };
        format?: ImageFormat;
        /** For JPEG, from 1 to 100: 85 by default. */
        quality?: number;
        /** Of a TIFF that has several, from 1. */
        page?: number;
      },
    ): Uint8Array;
    /** Gives a PNG. Text is set in DejaVu Sans, which has no Chinese, Japanese or Korean. */
    fromSvg(text: Data, options?: { width?: number }): Uint8Array;
    /** Puts a picture or an SVG among the outcome's `images`, which the model sees. A run can show 10. */
    show(bytes: Data): void;
  };
}

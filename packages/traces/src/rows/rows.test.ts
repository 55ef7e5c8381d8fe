import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { toNumber } from "./fields.js";
import { jsonRows } from "./json.js";
import type { DatasetRow } from "./row.js";
import { readRows } from "./rows.js";

async function collect(rows: AsyncIterable<DatasetRow>): Promise<DatasetRow[]> {
  const all = [];
  for await (const row of rows) all.push(row);
  return all;
}

const read = (data: string | Uint8Array) => collect(readRows(join(scratchFolder({ data }), "data")));
const values = async (data: string | Uint8Array) => (await read(data)).map((row) => row.value);

const expected = [
  { prompt: "Café, “so” €5", n: "1" },
  { prompt: 'two\nlines "q"', n: "2" },
];
const clean = {
  JSONL: expected.map((row) => `${JSON.stringify(row)}\n`).join(""),
  "a JSON array": `${JSON.stringify(expected, null, 2)}\n`,
  "indented objects": expected.map((row) => `${JSON.stringify(row, null, 2)}\n`).join(""),
  CSV: 'prompt,n\n"Café, “so” €5",1\n"two\nlines ""q""",2\n',
  "CSV with spaces": 'n, prompt\n1, "Café, “so” €5"\n2, "two\nlines ""q"""\n',
  TSV: 'prompt\tn\nCafé, “so” €5\t1\n"two\nlines ""q"""\t2\n',
  "Excel's CSV": 'sep=;\nPrompts;\n;\n"prompt";"n"\nCafé, “so” €5;1;;\n;\n"two\nlines ""q""";2\n',
};
const savings: Record<string, (text: string) => string | Uint8Array> = {
  "as is": (text) => text,
  "with a BOM": (text) => `\ufeff${text}`,
  "with CRLF": (text) => text.replaceAll("\n", "\r\n"),
  "with CR": (text) => text.replaceAll("\n", "\r"),
  "with blank lines": (text) => `\n \n${text}\n\n`,
  "with no last newline": (text) => text.trimEnd(),
  "as UTF-16LE": (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  "as UTF-16BE": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
  gzipped: (text) => gzipSync(text),
};

describe.each(Object.entries(clean))("%s", (_, text) => {
  test.each(Object.entries(savings))("%s", async (_, save) => {
    expect(await values(save(text))).toEqual(expected);
  });
});

test.each(["prompt\nCafé noir\nTea\n", "prompt\nCafé"])(
  "%j in Windows-1252 is refused, and not changed",
  async (text) => {
    await expect(values(Buffer.from(text, "latin1"))).rejects.toThrow("save it as JSONL or CSV in UTF-8");
  },
);

test("a character or a CRLF may straddle two reads", async () => {
  for (let padding = 2 ** 16 - 12; padding < 2 ** 16 - 5; padding++) {
    const prompt = `${"x".repeat(padding)}€`;
    const rows = await read(`prompt\r\n${prompt}\r\nlast\r\n`);
    expect(rows.map(({ value, line }) => [value, line])).toEqual([
      [{ prompt }, 2],
      [{ prompt: "last" }, 3],
    ]);
  }
});

test("a single column keeps its commas and quotes", async () => {
  expect(await values('prompt\nWell, a 5" nail\n"a, b"\n')).toEqual([
    { prompt: 'Well, a 5" nail' },
    { prompt: "a, b" },
  ]);
});

describe("JSON cut into pieces anywhere", () => {
  async function* pieces(text: string, size: number) {
    for (let at = 0; at < text.length; at += size) yield* [text.slice(at, at + size), ""];
  }
  const size = fc.integer({ min: 1, max: 9 });
  const text = fc.string({ unit: fc.constantFrom(...'"\\{}[],\n a') });

  test("gives what JSON.parse gives", async () => {
    const rows = fc.array(fc.oneof(text, fc.dictionary(text, fc.oneof(text, fc.jsonValue()))));
    await fc.assert(
      fc.asyncProperty(rows, size, fc.nat(2), async (rows, size, indent) => {
        const source = JSON.stringify(rows, null, indent);
        const found = await collect(jsonRows("f", pieces(source, size)));
        expect(found.map((row) => row.value)).toEqual(JSON.parse(source));
      }),
    );
  });

  test("fails only as a bad dataset", async () => {
    await fc.assert(
      fc.asyncProperty(text, size, async (source, size) => {
        const outcome = await collect(jsonRows("f", pieces(source, size))).then(
          () => "read",
          (error) => error.code,
        );
        expect(["read", "bad-file"]).toContain(outcome);
      }),
      { numRuns: 1000 },
    );
  });
});

test.each<[string, string | Uint8Array, string]>([
  ["bad JSON", '{"a":1}\r\n\r\n{"a":}\r\n', "line 3: not valid JSON"],
  ["an open quote", '{"a":1}\n{"a":"b}\n{"a":1}\n', "line 2: not valid JSON (a quote is not closed"],
  ["an open brace", '{"a":1}\n{"a":1\n{"a":1}\n', "line 2: the row is cut short"],
  ["a stray line", '{"a":1}\nhello\n', 'line 2: expected a JSON object, got "hello"'],
  ["a bad item", '[{"a":1},{"a":x}]', "line 1 (item 2): not valid JSON"],
  ["a cut array", '[{"a":1},', "cut short after item 1"],
  ["an open CSV quote", 'prompt,n\n"a\nb",1\n"c,2\nd,3\n', "line 4: a quote is never closed"],
  [
    "an unquoted comma",
    'prompt,n\r\n"a\r\nb",1\r\n\r\nc, d,2\r\n',
    "line 5: the row has 3 cells but the header has 2",
  ],
  ["no header", "Tell me a joke\n", "line 1: expected JSON, or a CSV header"],
  ["nothing", "\ufeff\n", "the file is empty"],
  ["only a header", "prompt\n", "the file has no rows"],
  ["an empty array", "[]", "the file has no rows"],
  ["cut gzip", gzipSync(clean.JSONL).subarray(0, 30), "the gzip data is cut short"],
  ["Parquet", "PAR1\x15\x04", "it is a Parquet file; save it as JSONL or CSV"],
  ["a workbook", "PK\x03\x04", "an Excel workbook"],
  ["an LFS pointer", "version https://git-lfs.github.com/spec/v1\n", "run git lfs pull"],
  ["binary data", Buffer.alloc(100), "it is not UTF-8 text"],
  ["UTF-16 with no byte-order mark", Buffer.from(clean.CSV, "utf16le"), "UTF-16 with a byte-order mark"],
])("explains %s", async (_, data, problem) => {
  await expect(read(data)).rejects.toMatchObject({
    code: "bad-file",
    message: expect.stringContaining(problem),
  });
});

test("explains a missing file and a folder", async () => {
  const folder = scratchFolder();
  await expect(collect(readRows(join(folder, "absent")))).rejects.toThrow("absent: no such file");
  await expect(collect(readRows(folder))).rejects.toThrow("it is a folder");
});

test("numbers are read as spreadsheets write them", () => {
  expect([" 12 ", "1,024", "1\u202f024", "128,0", "0,125", "1.2E+3"].map(toNumber)).toEqual([
    12, 1024, 1024, 128, 0.125, 1200,
  ]);
  expect(["", "0x10", "1,2,3", true, [1]].map(toNumber)).toEqual(Array(5).fill(Number.NaN));
});

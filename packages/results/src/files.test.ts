import { existsSync, readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { createResult, formatResult, loadResult, saveResult } from "./index.js";
import { jsonSchema } from "./schema.js";

const metric = { value: 2, unit: "µs", overRepeats: "median", overRanks: "max", runs: [1e-7, 2, 3], mine: 1 };
const document = {
  ...(await createResult({ tool: "test" })),
  note: "kept [\n 1,\n 2\n]",
  cases: [
    {
      name: "é",
      source: "measured",
      complete: true,
      params: {},
      settings: {},
      metrics: { t: metric },
      repeats: [],
    },
  ],
};
const text = formatResult(document);
const load = (content) => loadResult(join(scratchFolder({ "r.json": content }), "r.json"));

test("a saved document loads whole, unknown fields included", async () => {
  const path = join(scratchFolder(), "r.json");
  await saveResult(path, document);
  expect(await loadResult(path)).toStrictEqual(document);
});

test.each([
  ["a byte-order mark", `\ufeff${text}`],
  ["Windows line ends", text.replaceAll("\n", "\r\n")],
  ["UTF-16", Buffer.from(`\ufeff${text}`, "utf16le")],
  ["big-endian UTF-16", Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
])("a file with %s reads like a clean one", async (_, content) => {
  expect(await load(content)).toEqual(document);
});

test.each([
  ["", "invalid-result", "is empty"],
  [text.slice(0, 200), "invalid-result", "cut off"],
  ["null", "invalid-result", "not an llmkit result"],
  [Buffer.from(text, "latin1"), "invalid-result", "save it as UTF-8"],
  [Buffer.from(text, "utf16le"), "invalid-result", "save it as UTF-8"],
  [Buffer.from('{"format": "llmkit-result/1"}', "utf16le"), "invalid-result", "byte-order mark"],
  [Buffer.from('{"format": "llmkit-result/1"}', "utf16le").swap16(), "invalid-result", "byte-order mark"],
  [text.replace('"value": 2', '"value": "2"'), "invalid-result", "cases.0.metrics.t.value"],
  [text.replace('"value": 2', '"value": 1e999'), "invalid-result", "cases.0.metrics.t.value"],
  [text.replace("result/1", "result/2"), "newer-format", "upgrade llmkit"],
])("bad file %# is refused with its cause", async (content, code, message) => {
  await expect(load(content)).rejects.toMatchObject({ code, message: expect.stringContaining(message) });
});

test("a missing file, a folder and an oversized file are named", async () => {
  const folder = scratchFolder({ big: "" });
  truncateSync(join(folder, "big"), 2 ** 30);
  await expect(loadResult(join(folder, "absent"))).rejects.toThrow("no such file");
  await expect(loadResult(folder)).rejects.toThrow("it is a folder");
  await expect(loadResult(join(folder, "big"))).rejects.toThrow("larger than 256 MiB");
});

test("a NaN is never written, even in an unknown field", async () => {
  const path = join(scratchFolder(), "r.json");
  await expect(saveResult(path, { ...document, extra: NaN })).rejects.toThrow('NaN under "extra"');
  expect(existsSync(path)).toBe(false);
});

test("the published JSON Schema is current (run `pnpm generate`)", () => {
  const published = readFileSync(new URL("../schema/llmkit-result-1.json", import.meta.url), "utf8");
  expect(JSON.parse(published)).toEqual(jsonSchema());
});

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { documentWith } from "../../../../test/documents.js";
import { scratchFolder } from "../../../../test/scratch.js";
import { formatResult } from "../files.js";
import { loadAnyResult, parseAnyResult } from "./load.js";

const textOf = (name: string) =>
  readFileSync(new URL(`../../test/data/${name}.jsonl`, import.meta.url), "utf8");
const own = formatResult(documentWith({ time_ms: [1, 2] }, { name: "größe" }));
const files = { own, vllm: textOf("vllm"), fio: JSON.stringify(JSON.parse(textOf("fio")), null, 2) };
const utf16 = (text: string) => Buffer.from(text, "utf16le");
const load = (content: string | Buffer) =>
  loadAnyResult(join(scratchFolder({ "a.json": content }), "a.json"));

describe.each(Object.entries(files))("%s", (_, text) => {
  test.each([
    ["a BOM", Buffer.from(`\ufeff${text}`)],
    ["PowerShell's redirect", utf16(`\ufeff${text.replaceAll("\n", "\r\n")}`)],
    ["big-endian UTF-16", utf16(`\ufeff${text}`).swap16()],
    ["other output around it", Buffer.from(`> npm run bench\n[INFO] ready\n${text}\nDone.\n`)],
  ])("reads the same with %s", async (_, bytes) => {
    const clean = parseAnyResult(text);
    const saved = await load(bytes);
    expect([saved.runId, saved.cases]).toEqual([clean.runId, clean.cases]);
  });

  test("cut anywhere inside a document, it is named as truncated", () => {
    const inside = Array.from({ length: 60 }, (_, at) => 1 + Math.floor((at * (text.length - 3)) / 60));
    for (const end of inside.filter((at) => !text.slice(at - 1, at + 1).includes("\n")))
      expect(() => parseAnyResult(text.slice(0, end), "a.json"), `${end}`).toThrow(/^a\.json is truncated/);
  });
});

test.each([
  ["", "invalid-result", "is empty"],
  ["<html>", "invalid-result", 'is not JSON: it starts with "<html>"'],
  [gzipSync(own), "invalid-result", "is compressed"],
  ['{"name": "x"}', "invalid-result", 'is JSON of an unknown program (it starts with "name")'],
  ['{"format": "llmkit-profile/1"}', "invalid-result", "is llmkit's profile file, not a result"],
  [own.replace("llmkit-result/1", "llmkit-result/2"), "newer-format", "llmkit-result/2"],
  [textOf("aiperf-0.13").replace(/"1\.4"/, '"2.0"'), "newer-format", "aiperf's schema 2.0"],
  [own + own, "invalid-result", "holds 2 JSON documents"],
  [`${files.vllm}\n${textOf("sglang")}`, "invalid-result", "line 4, is not a run of vLLM"],
  [files.vllm.slice(200), "invalid-result", "line 1 is JSON whose start is missing"],
  [
    files.vllm.replace(/"duration": ?[\d.]+/, '"duration":"1s"'),
    "invalid-result",
    "duration is not a number",
  ],
  [files.fio.replace("fio-3.33", "fio-2.2"), "invalid-result", "reads fio 3 and later"],
])("a bad file is named for what it is (%#)", async (content, code, words) => {
  await expect(load(content)).rejects.toMatchObject({ code, message: expect.stringContaining(words) });
});

test("bytes in place of text are refused", () => {
  expect(() => parseAnyResult(Buffer.from(own) as never)).toThrow("text must be a string");
});

import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { openTrace } from "../open.js";
import { jsonl, readWhole, reusedBlocks } from "../testing.js";

const file = (data: string) => join(scratchFolder({ data }), "data");
const request = (timestamp: unknown, input_length: number, hash_ids?: unknown[]) => ({
  timestamp,
  input_length,
  output_length: 5,
  hash_ids,
});

test("Mooncake counts milliseconds, and has blocks of 512 tokens", async () => {
  const trace = await readWhole(file(jsonl(request(1000, 1300, [0, 1, 2]), request(1250, 1100, [0, 1, 3]))));
  expect(trace).toMatchObject({ format: "mooncake", blockTokens: 512, times: [0, 250], warnings: [] });
  expect(reusedBlocks(trace.requests)).toEqual([0, 2]);
});

test("Azure's times are dates, and it has no blocks", async () => {
  const rows = ["2024-03-05 23:59:59.2500000,100,5", "2024-03-06 00:00:00.7505000+00:00,200,10"];
  const trace = await readWhole(file(["TIMESTAMP,ContextTokens,GeneratedTokens", ...rows].join("\n")));
  expect(trace).toMatchObject({ format: "azure", blockTokens: undefined, times: [0, 1500.5] });
  expect(trace.requests[1]).toMatchObject({ inputLength: 200, outputLength: 10, hashIds: [] });
});

test.each([
  ["", ""],
  ["Session ID,Elapsed time,", "a1,3,"],
])("BurstGPT counts seconds, and its failed requests count once (%s)", async (names, cells) => {
  const path = file(`Timestamp,${names}Model,Request tokens,Response tokens,Total tokens,Log Type
4,${cells}ChatGPT,0,0,0,API log
5,${cells}ChatGPT,400,20,420,API log
6,${cells}ChatGPT,300,0,300,API log
9,${cells}GPT-4,900,70,970,Conversation log`);
  expect(await readWhole(path)).toMatchObject({
    format: "burstgpt",
    blockTokens: undefined,
    times: [0, 4000],
  });
  const trace = await openTrace(path);
  for await (const _ of trace.requests());
  for await (const _ of trace.requests()) break;
  expect(trace.warnings()).toMatchObject([
    { count: 2, message: "data: 2 rows were left out (line 2, line 4: its request failed)" },
  ]);
});

test("Qwen-Bailian counts seconds, and an equal block after another prefix is not shared", async () => {
  const chat = (timestamp: number, hashes: number[]) => ({
    parent_chat_id: -1,
    ...request(timestamp, 40, hashes),
  });
  const trace = await readWhole(file(jsonl(chat(0, [1, 2, 3]), chat(0.25, [9, 2, 3]), chat(61, [1, 2, 2]))));
  expect(trace).toMatchObject({ format: "qwen-bailian", blockTokens: 16, times: [0, 250, 61_000] });
  expect(reusedBlocks(trace.requests)).toEqual([0, 0, 2]);
});

const timesFile = (times: string[]) =>
  file(["Timestamp;Request tokens;Response tokens", ...times.map((time) => `${time};9;9`)].join("\n"));

test.each([
  [
    ["0,125", "1,125", "1200,125"],
    [0, 1000, 1_200_000],
  ],
  [
    ["45", "1,045", "2,045"],
    [0, 1e6, 2e6],
  ],
  [
    ["2024-03-05T09:00:01+0100", "2024-03-05T08:00:02Z"],
    [0, 1000],
  ],
])("reads the times %j", async (times, expected) => {
  expect((await readWhole(timesFile(times))).times).toEqual(expected);
});

test("refuses a comma that may mark decimals or thousands", async () => {
  await expect(openTrace(timesFile(["0", "1,125"]))).rejects.toThrow(
    'line 3: the comma in Timestamp "1,125"',
  );
});

test("different prefixes get different ids", async () => {
  const hashes = [0, 1, 2, -1, 0.5, 2 ** 32, 2 ** 52, "", "0", "a", "ab", "ba"];
  const rows = hashes.flatMap((first) => hashes.map((second) => request(0, 1024, [first, second])));
  const ids = (await readWhole(file(jsonl(...rows)))).requests.flatMap(({ hashIds }) => hashIds);
  expect(new Set(ids).size).toBe(hashes.length + hashes.length ** 2);
  expect(ids.every(Number.isSafeInteger)).toBe(true);
});

test.each([
  ["a table of no known format", "timestamp,input_tokens,output_tokens\n3,10,5\n5,10,5"],
  ["Mooncake's fields with fractions", jsonl(request(0.5, 10, [1]), request(2.5, 10, [1]))],
  [
    "Mooncake's fields in Unix seconds",
    jsonl(request(1_709_629_201, 10, [1]), request(1_709_629_203, 10, [1])),
  ],
])("asks for the time unit of %s", async (_, data) => {
  await expect(openTrace(file(data))).rejects.toMatchObject({
    code: "invalid-option",
    option: "traceTimeUnit",
  });
  expect((await readWhole(file(data), { traceTimeUnit: "s" })).times).toEqual([0, 2000]);
});

test.each([
  "timestamp_ms,input_tokens,output_tokens\n3.5,10,5\n5.5,10,5",
  "timestamp,input_tokens,output_tokens\n1709629201000,10,5\n1709629201002,10,5",
])("sees milliseconds in %j", async (data) => {
  expect(await readWhole(file(data))).toMatchObject({ format: "table", times: [0, 2] });
});

test.each([
  [request(4, 10), "the timestamp goes back from 5 to 4"],
  [request("2024-03-05 09:00:01", 10), "timestamp must be a number or a time"],
  [request(5, 48, [1, 2, 3]), "3 hash_ids of 512 tokens are too many for 48 tokens"],
  [request(5, 10, [null]), "hash_ids must be a list of numbers or strings"],
  [request(5, 1e12), "input_length must be a plain whole number"],
  [{ input_length: 1, output_length: 1 }, "the row needs timestamp"],
])("names the line of %j", async (row, problem) => {
  await expect(openTrace(file(jsonl(request(5, 10, [0]), row)))).rejects.toThrow(`line 2: ${problem}`);
});

test.each([
  [
    "JSON",
    "",
    (time, hash) => `{"timestamp":${time},"input_length":9,"output_length":5,"hash_ids":[${hash}]}`,
  ],
  ["CSV", "timestamp,input_length,output_length,hash_ids\n", (time, hash) => `${time},9,5,[${hash}]`],
])("64-bit hashes that differ in their last digit stay apart in %s", async (_, header, rowOf) => {
  const hashes = [2n ** 63n, 2n ** 63n + 1n, -(2n ** 63n), 2n ** 63n + 1n];
  const trace = await readWhole(file(header + hashes.map((hash, time) => rowOf(time, hash)).join("\n")));
  expect(reusedBlocks(trace.requests)).toEqual([0, 0, 0, 1]);
});

test("a hash that a spreadsheet has rounded is refused", async () => {
  const path = file('{"timestamp":0,"input_length":9,"output_length":5,"hash_ids":[9.22337E+18]}');
  await expect(openTrace(path)).rejects.toThrow(/a hash has lost its last digits/);
});

test("hashes that fit larger blocks make the block size a question", async () => {
  const rows = Array.from({ length: 20 }, (_, index) => request(100 * index, 2100 + index, [0, 1, 2]));
  const path = file(jsonl(...rows));
  await expect(openTrace(path)).rejects.toThrow(/traceBlockSize is needed: .* fit blocks of 1024 tokens/);
  expect(await openTrace(path, { traceBlockSize: 512 })).toMatchObject({ blockTokens: 512 });

  const onlyPrefixes = file(jsonl(...rows, request(5000, 600, [0, 1]), request(6000, 9000, [0])));
  expect(await openTrace(onlyPrefixes)).toMatchObject({ blockTokens: 512 });
});

test("Mooncake's fields with times that look like whole seconds make the unit a question", async () => {
  const path = file(
    jsonl(...Array.from({ length: 60 }, (_, index) => request(Math.floor(index / 3), 9, [0]))),
  );
  await expect(openTrace(path)).rejects.toThrow(/traceTimeUnit is needed/);
  expect(await openTrace(path, { traceTimeUnit: "s" })).toMatchObject({ msPerTimeUnit: 1000 });
});

test("a Qwen-Bailian trace is recognised though its first chat has no parent", async () => {
  const path = file(jsonl({ ...request(0, 64, [0, 1, 2, 3]), parent_chat_id: null }));
  expect(await openTrace(path)).toMatchObject({ format: "qwen-bailian", blockTokens: 16 });
});

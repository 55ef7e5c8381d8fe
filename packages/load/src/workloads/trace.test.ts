import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { checkDataset, openWorkload } from "./index.js";
import { jsonl, sharedLength, take, wordsOf } from "./testing.js";

const file = (data: string) => ({ datasetPath: join(scratchFolder({ data }), "data") });
const open = (options) => openWorkload(options, { seed: 1, overheadTokens: 0 });
const timesOf = async (options) => (await take(options, 9)).map((job) => job.atMs);

describe("a trace of requests", () => {
  const request = (timestamp: number, input_length: number, hash_ids?: unknown[]) => ({
    timestamp,
    input_length,
    output_length: 5,
    hash_ids,
  });

  test("keeps times and lengths, shares equal blocks, and ends with the trace", async () => {
    const options = file(
      jsonl(
        request(1000, 1300, [0, 1, 2]),
        request(1000, 1100, [0, 1, 3]),
        request(1250, 600, [0, 1]),
        request(2000, 600, ["f3a"]),
        request(2000, 600, ["f3a"]),
        request(2001, 50),
      ),
    );
    expect(await open(options)).toMatchObject({ timed: true, params: { dataset: "mooncake" } });
    const jobs = await take({ ...options, mooncakeSlowdownFactor: 2 }, 99, { overheadTokens: 10 });
    expect(jobs.map((job) => job.atMs)).toEqual([0, 0, 500, 2000, 2000, 2002]);
    expect(jobs.map((job) => job.turns[0].inputTokens)).toEqual([1300, 1100, 600, 600, 600, 50]);
    const words = jobs.map((job) => wordsOf(job));
    expect(words.map((prompt) => prompt.length)).toEqual([1290, 1090, 590, 590, 590, 40]);
    expect(words.slice(1).map((prompt, i) => sharedLength(words[i], prompt))).toEqual([1024, 590, 0, 512, 0]);
    expect(sharedLength(words[0], wordsOf((await take(options, 1, { nonce: "1" }))[0]))).toBe(0);
  });

  test("reads a trace saved as CSV", async () => {
    const csv = 'timestamp,input_length,output_length,hash_ids\n7,600,5,"[0, 1]"\n';
    expect(await take(file(csv), 9)).toEqual(await take(file(jsonl(request(7, 600, [0, 1]))), 9));
  });

  const qwen = jsonl(...[0, 1.5].map((time) => ({ ...request(time, 40, [1, 2, 3]), parent_chat_id: -1 })));

  test.each([{}, { datasetName: "mooncake", mooncakeSlowdownFactor: 1000, mooncakeBlockSize: 16 }])(
    "a trace in seconds has the same times and params with %j",
    async (given) => {
      const options = { ...file(qwen), ...given };
      expect(await timesOf(options)).toEqual([0, 1500]);
      expect((await open(options)).params).toEqual({
        dataset: "mooncake",
        datasetFile: "data",
        mooncakeSlowdownFactor: 1000,
        mooncakeBlockSize: 16,
        numTurns: 1,
        tokenizePrompt: false,
      });
    },
  );

  test("asks whether a large factor converts the seconds", async () => {
    const options = { ...file(qwen), mooncakeSlowdownFactor: 500 };
    await expect(checkDataset(options)).rejects.toMatchObject({ name: "LoadError", option: "traceTimeUnit" });
    expect(await timesOf({ ...options, traceTimeUnit: "ms" })).toEqual([0, 750]);
    expect(await timesOf({ ...options, traceTimeUnit: "s" })).toEqual([0, 750_000]);
  });

  test("asks for the unit of a table's times, unless it is named as Mooncake's", async () => {
    const options = file(jsonl(request(1, 10), request(3, 10)));
    await expect(checkDataset(options)).rejects.toMatchObject({ option: "traceTimeUnit" });
    expect(await timesOf({ ...options, datasetName: "mooncake" })).toEqual([0, 2]);
  });

  test("a bad row past the start is a LoadError too", async () => {
    const options = file(jsonl(...Array(6000).fill(request(5, 10, [1])), request(4, 10)));
    await expect(take(options, Infinity)).rejects.toMatchObject({ name: "LoadError", code: "bad-dataset" });
  });

  test("refuses a limit on think times", async () => {
    await expect(checkDataset({ ...file(qwen), traceMaxThinkMs: 5 })).rejects.toThrow(
      "applies only to an agent's",
    );
  });
});

describe("an agent's trace", () => {
  const turn = (t: number, hash_ids: number[]) => ({ t, in: 64 * hash_ids.length + 10, out: 5, hash_ids });
  const session = { requests: [turn(0, [1, 2]), turn(2, [1, 2, 3]), turn(100, [1, 4])] };

  test("shares prefixes within a session, and none between sessions or with the next cycle", async () => {
    const workload = await open(file(jsonl(session, session)));
    expect(workload).toMatchObject({ timed: false, defaultCount: 2 });
    const words = (job: number, at: number) => wordsOf({ turns: [workload.sessionTurn("", job, at)] });
    expect([0, 1, 2].map((at) => words(0, at).length)).toEqual([138, 202, 138]);
    const others = [words(0, 1), words(0, 2), words(1, 0), words(2, 0)];
    expect(others.map((other) => sharedLength(words(0, 0), other))).toEqual([128, 64, 0, 0]);
  });

  test("scales the think times, and then limits them", async () => {
    const options = { ...file(jsonl(session)), mooncakeSlowdownFactor: 0.5, traceMaxThinkMs: 10_000 };
    const [job] = await take(options, 1);
    expect(job.session.waits.map(({ thinkMs }) => thinkMs)).toEqual([0, 1000, 10_000]);
  });
});

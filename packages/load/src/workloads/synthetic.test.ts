import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openWorkload, probeText, type WorkloadOptions } from "./index.js";
import { byWord, fakeTokenizer, sharedLength, take, textOf, wordsOf } from "./testing.js";
import type { LoadJob } from "./types.js";
import { WORDS } from "./words.js";

const fixed = (randomInputLen: number): WorkloadOptions => ({ randomInputLen, randomRangeRatio: 1 });
const lengthsOf = (jobs: LoadJob[]) => jobs.map(({ turns }) => [turns[0].inputTokens, turns[0].maxTokens]);

test("the words are distinct, fit their slots, and cannot be taken for the mark or the probe", () => {
  expect(new Set(WORDS).size).toBe(WORDS.length);
  expect(WORDS.filter((word) => !/^[a-z]{2,7}$/.test(word) || /^(zero|now$)/.test(word))).toEqual([]);
});

describe("random", () => {
  test("lengths cover SGLang's range, ends included", async () => {
    const jobs = await take({ randomInputLen: 9, randomOutputLen: 3, randomRangeRatio: 0.5 }, 300);
    expect(new Set(jobs.map((job) => wordsOf(job).length))).toEqual(new Set([4, 5, 6, 7, 8, 9]));
    expect(new Set(jobs.map((job) => job.turns[0].maxTokens))).toEqual(new Set([1, 2, 3]));
  });

  test("leaves room for what the server adds, but sends at least one word", async () => {
    const [job] = await take(fixed(100), 1, { overheadTokens: 30 });
    expect([wordsOf(job).length, job.turns[0].inputTokens]).toEqual([70, 100]);
    const [short] = await take(fixed(10), 1, { overheadTokens: 30 });
    expect([wordsOf(short).length, short.turns[0].inputTokens]).toEqual([1, 31]);
  });

  test("the seed fixes lengths, and the nonce changes only the words", async () => {
    const jobs = await take({}, 50, { nonce: "a" });
    expect(await take({}, 50, { nonce: "a" })).toEqual(jobs);
    expect(lengthsOf(await take({}, 50, { nonce: "b" }))).toEqual(lengthsOf(jobs));
    expect(lengthsOf(await take({}, 50, { nonce: "a", seed: 0 }))).not.toEqual(lengthsOf(jobs));
  });

  test("no two prompts start with the same four words, within a nonce or across two", async () => {
    const jobs = [
      ...(await take(fixed(4), 5000, { nonce: "1" })),
      ...(await take(fixed(4), 5000, { nonce: "2" })),
    ];
    expect(new Set(jobs.map((job) => textOf(job))).size).toBe(10_000);
  });

  test("sends ids of ordinary words, to which a server adds nothing", async () => {
    const tokenizer = fakeTokenizer(byWord);
    const options: WorkloadOptions = { ...fixed(50), datasetName: "random-ids", tokenizePrompt: true };
    const jobs = await take(options, 20, { tokenizer, overheadTokens: 7 });
    for (const { turns } of jobs) {
      expect(turns[0]).toMatchObject({
        inputTokens: 50,
        prompt: { ids: expect.objectContaining({ length: 50 }) },
      });
    }
    expect(tokenizer.calls).toBe(1);
    await expect(take(options, 1)).rejects.toMatchObject({
      code: "invalid-option",
      option: "tokenizePrompt",
    });
  });

  test("multi-turn takes the template out of the first turn only", async () => {
    const [job] = await take({ ...fixed(20), datasetName: "multi-turn" }, 1, { overheadTokens: 5 });
    expect(job.turns.map((_, turn) => wordsOf(job, turn).length)).toEqual([15, 20, 20, 20]);
    expect(job.turns.map((turn) => turn.inputTokens)).toEqual([20, undefined, undefined, undefined]);
  });
});

describe("generated-shared-prefix", () => {
  const options: WorkloadOptions = {
    datasetName: "generated-shared-prefix",
    gspNumGroups: 4,
    gspPromptsPerGroup: 5,
    gspSystemPromptLen: 40,
    gspQuestionLen: 10,
  };
  const prefixesOf = (jobs: LoadJob[], words: number) =>
    jobs.map((job) => wordsOf(job).slice(0, words).join(" "));
  const orderOf = (prefixes: string[]) => prefixes.map((prefix) => prefixes.indexOf(prefix));

  test("each round has its own groups, shuffled, with exact lengths", async () => {
    expect((await openWorkload(options, { seed: 1, overheadTokens: 0 })).defaultCount).toBe(20);
    const jobs = await take(options, 40, { overheadTokens: 6 });
    expect(new Set(jobs.map((job) => wordsOf(job).length))).toEqual(new Set([44]));
    const prefixes = prefixesOf(jobs, 34);
    for (const round of [prefixes.slice(0, 20), prefixes.slice(20)]) {
      expect([...new Set(round)].map((prefix) => round.filter((p) => p === prefix).length)).toEqual([
        5, 5, 5, 5,
      ]);
    }
    expect(new Set(prefixes).size).toBe(8);
    expect(new Set(prefixesOf(jobs, 37)).size).toBe(40);
  });

  test("the seed fixes the order, and the nonce the prefixes", async () => {
    const [a, b, c] = await Promise.all(
      [{ nonce: "a" }, { nonce: "b" }, { seed: 2 }].map(async (given) =>
        prefixesOf(await take(options, 20, given), 4),
      ),
    );
    expect(orderOf(b)).toEqual(orderOf(a));
    expect(orderOf(c)).not.toEqual(orderOf(a));
    expect(a.filter((prefix) => b.includes(prefix))).toEqual([]);
  });

  test("with a range, a group still has one prefix", async () => {
    const [first, ...rest] = await take({ ...options, gspNumGroups: 1, gspRangeRatio: 0.5 }, 5);
    const shared = rest.map((job) => sharedLength(wordsOf(first), wordsOf(job)));
    expect(new Set(shared).size).toBe(1);
    expect(shared[0]).toBeGreaterThanOrEqual(20);
  });

  test("without a prefix, the template comes out of the question", async () => {
    const jobs = await take({ ...options, gspSystemPromptLen: 0 }, 20, { overheadTokens: 6 });
    expect(jobs.map((job) => wordsOf(job).length)).toEqual(Array(20).fill(4));
    expect(new Set(prefixesOf(jobs, 3)).size).toBe(20);
  });
});

describe("with a tokenizer", () => {
  const splitters: Record<string, (text: string) => string[]> = {
    words: byWord,
    bytes: (text) => [...text],
    "bytes, with SentencePiece's three-byte space also before the text": (text) => [
      ...Buffer.from(` ${text}`.replaceAll(" ", "▁")).toString("latin1"),
    ],
    "pairs of letters": (text) => text.match(/[a-z]{1,2}|[^a-z]/g) ?? [],
    "short words whole and the rest in letters": (text) => text.match(/ [a-z]{2,4}\b|[\s\S]/g) ?? [],
    "bytes, but a full stop joins a digit": (text) => text.match(/\.\d|[\s\S]/g) ?? [],
  };

  test.each(Object.keys(splitters))("lengths are exact in at most eight calls: %s", async (name) => {
    const split = splitters[name];
    const length = fc.integer({ min: 20, max: 300 });
    await fc.assert(
      fc.asyncProperty(
        length,
        length,
        fc.nat(9),
        fc.string(),
        async (prefix, question, overheadTokens, nonce) => {
          const tokenizer = fakeTokenizer(split);
          const options: WorkloadOptions = {
            datasetName: "generated-shared-prefix",
            gspSystemPromptLen: prefix,
            gspQuestionLen: question,
          };
          for (const job of await take(options, 10, { tokenizer, overheadTokens, nonce })) {
            expect(split(textOf(job)).length + overheadTokens).toBe(prefix + question);
            expect(job.turns[0].inputTokens).toBe(prefix + question);
          }
          expect(tokenizer.calls).toBeLessThanOrEqual(8);
        },
      ),
      { numRuns: 30 },
    );
  });

  test("a second workload needs no more calls", async () => {
    const tokenizer = fakeTokenizer(byWord);
    await take({}, 1, { tokenizer });
    await take(fixed(9), 1, { tokenizer });
    expect(tokenizer.calls).toBe(5);
  });

  test("one that joins words still gets prompts", async () => {
    const tokenizer = fakeTokenizer((text) => text.match(/[\s\S]{1,11}/g) ?? []);
    expect(wordsOf((await take(fixed(30), 1, { tokenizer }))[0])).toHaveLength(30);
  });

  test.each([() => Promise.reject(new Error("HTTP 500")), async () => []])(
    "a broken one is named",
    async (encode) => {
      await expect(take({}, 1, { tokenizer: { encode } })).rejects.toMatchObject({
        code: "tokenizer-unavailable",
      });
    },
  );
});

test("the probe has the words it says, varies with the nonce, and starts like no prompt", () => {
  const { text, words } = probeText("a");
  expect(text.split(" ")).toHaveLength(words);
  expect(probeText("b").text).not.toBe(text);
  expect(WORDS.filter((word) => word[0] === text[0])).toEqual([]);
});

import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { SimulatorOptions } from "../option-table.js";
import { settingsOf } from "../settings.js";
import { createState } from "../state.js";
import { KvPool } from "./kv-pool.js";
import { Timeline } from "./timeline.js";
import { detokenize, MAX_TOKEN_ID, tokenize } from "./tokenizer.js";

const ids = (from: number, count: number) => Array.from({ length: count }, (_, index) => from + index);

function replay(options: SimulatorOptions) {
  const clock = new Timeline();
  const { scheduler, pool } = createState(settingsOf(options), clock);
  const submit = (arrivedAtMs: number, prompt: number[], outputTokens: number) => {
    const seen = { cached: -1, times: [] as number[], cancel: () => {} };
    seen.cancel = scheduler.submit({
      arrivedAtMs,
      prompt,
      outputTokens,
      onStart: (cached) => Object.assign(seen, { cached }),
      onToken: (dueMs) => seen.times.push(dueMs),
    });
    return seen;
  };
  return { clock, scheduler, pool, submit };
}

const batching = {
  timing: "batching",
  prefillMsPerToken: 1,
  decodeBaseMs: 10,
  decodeMsPerSequence: 2,
  decodeMsPerKvToken: 0,
  blockSize: 4,
} as const;

describe("the tokenizer", () => {
  it("gives one token for each word of any text", () => {
    const unit = fc.oneof(
      fc.constantFrom(" ", "\n", "\u3000", "ba"),
      fc.string({ unit: "binary", maxLength: 2 }),
    );
    fc.assert(
      fc.property(fc.string({ unit }), (text) => {
        const tokens = tokenize(text);
        expect(tokens).toHaveLength(text.match(/\S+/g)?.length ?? 0);
        expect(tokenize(detokenize(tokens))).toEqual(tokens);
      }),
    );
  });

  it("keeps any ids through decoding and encoding", () => {
    fc.assert(
      fc.property(fc.array(fc.nat(MAX_TOKEN_ID)), (tokens) => {
        expect(tokenize(detokenize(tokens))).toEqual(tokens);
      }),
    );
  });
});

it("a timeline runs what is due, by time and then in the order given", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(20), { size: "medium" }), (times) => {
      const timeline = new Timeline();
      const ran: number[] = [];
      for (const [index, time] of times.entries()) timeline.at(time, () => ran.push(index));
      timeline.runUntil(15);
      const due = [...times.keys()].filter((index) => times[index] <= 15);
      expect(ran).toEqual(due.sort((a, b) => times[a] - times[b]));
    }),
  );
});

describe("the prefix cache", () => {
  const poolOf = (kvTokens: number) => new KvPool({ kvTokens, blockSize: 4, prefixCache: true });

  it("matches whole blocks from the start only", () => {
    const pool = poolOf(100);
    expect(pool.visit(ids(0, 14)).hitTokens).toBe(0);
    expect(pool.visit([...ids(0, 10), 99, 99]).hitTokens).toBe(8);
    expect(pool.visit([99, ...ids(1, 13)]).hitTokens).toBe(0);
  });

  it("evicts the least recently used prompt, from its end", () => {
    const pool = poolOf(16);
    for (const prompt of [ids(0, 8), ids(100, 8), ids(0, 8), ids(200, 4)]) pool.visit(prompt);
    expect([pool.visit(ids(0, 8)).hitTokens, pool.visit(ids(100, 8)).hitTokens]).toEqual([8, 4]);
  });

  it("agrees with a plain list of prefixes in order of use", () => {
    const prompts = fc.array(fc.array(fc.nat(2), { maxLength: 5 }), { size: "large" });
    fc.assert(
      fc.property(prompts, (all) => {
        const pool = new KvPool({ kvTokens: 7, blockSize: 1, prefixCache: true });
        let recent: string[] = [];
        for (const prompt of all) {
          const prefixes = prompt.map((_, index) => prompt.slice(0, index + 1).join());
          expect(pool.visit(prompt).hitTokens).toBe(prefixes.filter((each) => recent.includes(each)).length);
          recent = [...new Set([...prefixes, ...recent])].slice(0, 7);
        }
      }),
    );
  });

  it("keeps the start of a prompt that is larger than the pool", () => {
    const pool = poolOf(10);
    expect([pool.visit(ids(0, 40)).hitTokens, pool.visit(ids(0, 40)).hitTokens]).toEqual([0, 8]);
  });
});

describe("fixed timing", () => {
  it("follows an absolute schedule, however late the clock runs", () => {
    const { clock, submit } = replay({ ttftMs: 100, tpotMs: 10, blockSize: 4 });
    const cold = submit(5, ids(0, 8), 3);
    const warm = submit(7, ids(0, 8), 2);
    clock.runUntil(104);
    expect(cold.times).toEqual([]);
    clock.runUntil(1000);
    expect(cold).toMatchObject({ cached: 0, times: [105, 115, 125] });
    expect(warm).toMatchObject({ cached: 7, times: [107, 117] });
  });

  it("stops a cancelled job", () => {
    const { clock, submit, scheduler } = replay({ ttftMs: 100, tpotMs: 10 });
    const job = submit(0, [1], 50);
    clock.runUntil(110);
    job.cancel();
    job.cancel();
    clock.runUntil(Infinity);
    expect([job.times, scheduler.running]).toEqual([[100, 110], 0]);
  });
});

describe("batching", () => {
  it("charges each term of the step model", () => {
    const { clock, submit } = replay({ ...batching, decodeMsPerKvToken: 0.5 });
    const job = submit(100, ids(0, 7), 3);
    clock.runUntil(Infinity);
    expect(job.times).toEqual([107, 107 + 12 + 4, 123 + 12 + 4.5]);
  });

  it("pauses decoding for a prefill, but not before that request has arrived", () => {
    const { clock, submit } = replay(batching);
    const first = submit(0, ids(0, 8), 4);
    const second = submit(15, ids(100, 5), 2);
    clock.runUntil(Infinity);
    expect(first.times).toEqual([8, 20, 39, 51]);
    expect(second.times).toEqual([25, 39]);
  });

  it.each([{ maxRunning: 1 }, { kvTokens: 19 }])("queues under %o", (limit) => {
    const { clock, submit, scheduler } = replay({ ...batching, ...limit });
    const first = submit(0, ids(0, 8), 2);
    const second = submit(0, ids(100, 8), 2);
    clock.runUntil(10);
    expect([scheduler.running, scheduler.waiting]).toEqual([1, 1]);
    clock.runUntil(Infinity);
    expect([...first.times, ...second.times]).toEqual([8, 20, 28, 40]);
  });

  it("stores a shared prefix once and does not prefill it again", () => {
    const { clock, submit, pool } = replay({ ...batching, kvTokens: 14 });
    submit(0, ids(0, 9), 2);
    const second = submit(0, ids(0, 9), 2);
    clock.runUntil(10);
    expect([second.cached, second.times, pool.usedTokens]).toEqual([8, [10], 14]);
  });

  it("gives a cancelled job's place to the next", () => {
    const { clock, submit } = replay({ ...batching, maxRunning: 1, prefixCache: false });
    const first = submit(0, ids(0, 8), 100);
    const second = submit(0, ids(0, 8), 1);
    first.cancel();
    clock.runUntil(Infinity);
    expect([first.times, second.times]).toEqual([[], [16]]);
  });

  it("finishes any load within its limits, and frees the pool", () => {
    const job = fc.record({
      gap: fc.nat(30),
      prompt: fc.array(fc.nat(1), { minLength: 1, maxLength: 20 }),
      tokens: fc.integer({ min: 1, max: 10 }),
      cancel: fc.boolean(),
    });
    fc.assert(
      fc.property(fc.array(job, { size: "medium" }), (jobs) => {
        const { clock, submit, pool, scheduler } = replay({
          ...batching,
          blockSize: 2,
          kvTokens: 40,
          maxRunning: 3,
        });
        let now = 0;
        const seen = jobs.map(({ gap, prompt, tokens, cancel }) => {
          const each = submit(now, prompt, tokens);
          now += gap;
          clock.runUntil(now);
          expect(pool.usedTokens).toBeLessThanOrEqual(40);
          expect(scheduler.running).toBeLessThanOrEqual(3);
          if (cancel) each.cancel();
          return each;
        });
        clock.runUntil(Infinity);
        for (const [index, { tokens, cancel }] of jobs.entries()) {
          if (!cancel) expect(seen[index].times).toHaveLength(tokens);
        }
        expect([pool.usedTokens, scheduler.running, scheduler.waiting]).toEqual([0, 0, 0]);
      }),
    );
  });
});

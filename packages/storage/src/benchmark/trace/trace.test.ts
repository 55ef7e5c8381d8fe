import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../../../../../test/scratch.js";
import { tinyLlama } from "../../../test/tiny-model.js";
import { planStorageBenchmark, runStorageBenchmark } from "../run.js";
import { Trial } from "../trial.js";
import { WriteSequence } from "../write-sequence.js";
import { busyExcerpt } from "./excerpt.js";
import { traceMetrics, withTraceFigures } from "./figures.js";
import { PageMover } from "./page-mover.js";
import { PrefixCache } from "./prefix-cache.js";
import { replayExcerpt } from "./replay.js";
import { MAX_REPLAYS, searchSpeedUp } from "./search.js";
import { spreadOverTicks } from "./spread-times.js";

test("the cache serves leading blocks, and evicts the tail of the least recently used prompt", () => {
  const cache = new PrefixCache(10, 50);
  const serve = (hashIds, inputLength = 10 * hashIds.length) =>
    cache.serve({ hashIds, inputLength, outputLength: 1 });
  const hits = [
    serve([1, 2, 3]),
    serve([1, 2, 4], 25),
    serve([5, 6, 7]),
    serve([1, 2, 4], 25),
    serve([5, 6, 7]),
  ];
  expect(hits).toEqual([0, 20, 0, 20, 20]);
});

describe("the excerpt", () => {
  const load = (atMs) => ({ atMs, loadPages: 1, storePages: 0 });
  /** A load every 10 ms for a second, and a burst of `count` more at 505 ms. */
  const traceWithBurst = (count) =>
    [...Array.from({ length: 101 }, (_, index) => load(10 * index)), ...Array(count).fill(load(505))].sort(
      (a, b) => a.atMs - b.atMs,
    );

  test("holds a burst that has more loads than the percentile leaves out", () => {
    expect(busyExcerpt(traceWithBurst(30), 25, 90).requests.length).toBeGreaterThan(30);
  });

  test("passes over a burst that has fewer", () => {
    expect(busyExcerpt(traceWithBurst(30), 25, 70).requests).toHaveLength(3);
  });

  test("is the whole of a short trace", () => {
    const requests = traceWithBurst(0);
    expect(busyExcerpt(requests, 5000, 90)).toEqual({ requests, spanMs: 1000 });
  });
});

test("requests at one time are spread over a tick of the trace's clock", () => {
  const requests = [0, 0, 0, 3000, 9000, 9000].map((atMs) => ({ atMs }));
  expect(spreadOverTicks(requests).map(({ atMs }) => atMs)).toEqual([0, 1000, 2000, 3000, 9000, 10_500]);
});

test("a search is judged by its speed-up and its faults alone", () => {
  const judged = Object.entries(traceMetrics(true)).filter(([, { better }]) => better);
  expect(judged.map(([name]) => name)).toEqual(["max_speed_up", "failed_pages", "corrupt_pages"]);
});

describe("the search", () => {
  const search = async (highest) => {
    const tried = [];
    const passes = async (speedUp) => tried.push(speedUp) && speedUp <= highest;
    return { ...(await searchSpeedUp({ firstGuess: 10, min: 0.5, passes })), tried };
  };

  test.each([1.3, 7, 10, 33])("brackets %d within 10%", async (highest) => {
    const { passed, failed } = await search(highest);
    expect([passed <= highest, failed > highest, failed / passed <= 1.1]).toEqual([true, true, true]);
  });

  test("stops at the lowest speed-up, and after the most replays", async () => {
    expect(await search(0)).toEqual({ failed: 0.5, tried: [10, 5, 1.25, 0.5] });
    const { failed, tried } = await search(Infinity);
    expect([failed, tried.length]).toEqual([undefined, MAX_REPLAYS]);
  });
});

/** A disk that takes at least `pageMs` for each page, and records how many it had at once. */
function slowDisk(pageMs, concurrency) {
  const writes = new WriteSequence(64, 1);
  writes.writeCount = 64;
  const inFlight = { read: 0, write: 0 };
  const peak = { read: 0, write: 0, both: 0 };
  const backend = {
    client: { info: { bypassesPageCache: true } },
    writes,
    async start(transfer, direction, version) {
      peak[direction] = Math.max(peak[direction], ++inFlight[direction]);
      peak.both = Math.max(peak.both, inFlight.read + inFlight.write);
      await setTimeout(pageMs);
      if (direction === "read") writes.contents.fill(transfer.buffer, version);
      inFlight[direction]--;
      Object.assign(transfer, { direction, bytes: 64, latencyMs: pageMs }).done();
    },
  };
  const pages = Array.from({ length: 2 * concurrency.depth + 2 }, () => new Uint8Array(64));
  const trial = new Trial(backend, pages, 100, {
    signal: new AbortController().signal,
    announce: () => undefined,
  });
  const mover = new PageMover(trial, { isShared: false, perBatch: Infinity, ...concurrency });
  const replay = (requests, spanMs, changes) =>
    replayExcerpt(trial, mover, {
      excerpt: { requests, spanMs },
      speedUp: 1,
      maxLoadMs: 60_000,
      loadPercentile: 90,
      overtimeMs: 60_000,
      endsOnFailure: false,
      ...changes,
    });
  return { replay, peak };
}

describe("a replay", () => {
  const burst = (count, loadPages, storePages) => Array(count).fill({ atMs: 0, loadPages, storePages });

  test("times a load from when it was due, so its wait counts", async () => {
    const { replay } = slowDisk(20, { depth: 1 });
    const { loadTimeMs, lateLoads, failure } = await replay(burst(5, 2, 0), 60_000, { maxLoadMs: 30 });
    expect(loadTimeMs.percentile(100)).toBeGreaterThan(0.9 * 5 * 2 * 20);
    expect([lateLoads, failure]).toEqual([5, "late-loads"]);
  });

  test("fails when the stores fall behind, however quick the loads", async () => {
    const { replay } = slowDisk(5, { depth: 1 });
    const { failure, lateLoads } = await replay(burst(1, 0, 20), 50);
    expect([failure, lateLoads]).toEqual(["writes-behind", 0]);
  });

  test("ends in time, and then gives no load times", async () => {
    const { replay } = slowDisk(5, { depth: 1 });
    const cut = await replay([...burst(1, 1, 0), ...burst(1, 1_000_000, 0)], 50, { overtimeMs: 50 });
    const { distributions } = withTraceFigures({ values: {} }, { replay: cut, traceRequests: 2, hitRate: 0 });
    expect([cut.unfinishedLoads > 0, cut.failure !== undefined, distributions]).toEqual([true, true, {}]);
  });

  test("gives the rates that the trace asked for, though the disk fell behind", async () => {
    const { replay } = slowDisk(5, { depth: 1 });
    const behind = await replay(burst(2, 10, 5), 10);
    const { values } = withTraceFigures({ values: {} }, { replay: behind, pageBytes: 2 ** 30 });
    expect(values).toMatchObject({ replayed_read_gib_per_s: 2000, replayed_write_gib_per_s: 1000 });
  });

  test.each([
    [{ depth: 4 }, { read: 4, write: 4, both: 8 }],
    [{ depth: 4, isShared: true }, { both: 4 }],
    [
      { depth: 4, perBatch: 1 },
      { read: 1, write: 1, both: 2 },
    ],
  ])("keeps to the threads of %o", async (concurrency, expected) => {
    const { replay, peak } = slowDisk(2, concurrency);
    const { failure } = await replay([...burst(1, 20, 0), ...burst(1, 0, 20)], 60_000);
    expect([failure, peak]).toMatchObject([undefined, expected]);
  });
});

describe("the workload", () => {
  /** Every prompt has the same first block of 512 tokens, and one of its own. */
  const rows = Array.from({ length: 41 }, (_, index) => ({
    timestamp: 1000 * index,
    input_length: 1024,
    output_length: 65,
    hash_ids: [0, index + 1],
  }));
  const optionsFor = (traceRows = rows) => {
    const text = traceRows.map((row) => JSON.stringify(row)).join("\n");
    const path = scratchFolder({ "config.json": JSON.stringify(tinyLlama), "t.jsonl": text });
    return { path, model: path, trace: join(path, "t.jsonl"), entries: 2, numjobs: 1, sizeBytes: 2 ** 20 };
  };

  test.each([
    {},
    { layout: "files" },
    { preset: "vllm" },
    { preset: "sglang-file" },
    { preset: "sglang-hf3fs" },
  ])("moves and verifies exactly the trace's pages with %o", async (layout) => {
    const options = { ...optionsFor(), ...layout, speedUp: 200, durationMs: 5000, maxLoadMs: 60_000 };
    const { cases, error } = await runStorageBenchmark(options);
    const values = Object.fromEntries(
      Object.entries(cases[0].metrics).map(([name, { value }]) => [name, value]),
    );
    expect(values).toMatchObject({
      read_bytes: 40 * 512 * 256,
      write_bytes: (512 + 41 * (512 + 64)) * 256,
      replayed_loads: 40,
      replayed_percent: 100,
      verified_percent: 100,
      corrupt_pages: 0,
    });
    expect(values.hit_percent).toBeCloseTo((100 * 40) / 82);
    expect([error, values.read_gib_per_s, values.max_speed_up]).toEqual([undefined, undefined, undefined]);
    expect(cases[0].params).toMatchObject({ workload: "trace", trace: "t.jsonl", speedUp: 200 });
    expect(readdirSync(options.path).sort()).toEqual(["config.json", "t.jsonl"]);
  });

  test("the vllm preset gives a prompt's time only where it measured one thread", async () => {
    const { path, model } = optionsFor();
    const options = { path, model, preset: "vllm", numjobs: [1, 2], sizeBytes: 2 ** 20, durationMs: 50 };
    const { cases } = await runStorageBenchmark(options);
    expect(cases.map(({ metrics }) => "restored_tokens_per_s" in metrics)).toEqual([true, true]);
    expect(cases.map(({ metrics }) => "estimated_prompt_load_ms" in metrics)).toEqual([true, false]);
  });

  const fullSpeed = { speedUp: 200, durationMs: 5000, maxLoadMs: 60_000 };

  test("a load takes only a sliding layer's window", async () => {
    const sliding = { ...tinyLlama, model_type: "mistral", sliding_window: 128 };
    const model = scratchFolder({ "config.json": JSON.stringify(sliding) });
    const { cases } = await runStorageBenchmark({ ...optionsFor(), ...fullSpeed, model });
    expect(cases[0].metrics.read_bytes.value).toBe(40 * 128 * 256);
  });

  test.each([1, 2])("the capacity is that of all %d ranks together", async (tensorParallel) => {
    const capacityBytes = 512 * 256;
    const sharedRows = rows.map((row) => ({ ...row, hash_ids: [0, 1] }));
    const options = { ...optionsFor(sharedRows), ...fullSpeed, tensorParallel, capacityBytes };
    const { cases } = await runStorageBenchmark(options);
    expect(cases[0].metrics.hit_percent.value).toBeCloseTo((100 * 40) / 82);
  });

  test("a limit that no load can meet gives no speed-up, and says so", async () => {
    const longPrompts = rows.map((row) => ({
      ...row,
      input_length: 512 * 64,
      hash_ids: [...Array(64).keys()],
    }));
    const options = { ...optionsFor(longPrompts), entries: 1, durationMs: 100, maxLoadMs: 1, direct: false };
    const { cases, warnings } = await runStorageBenchmark(options);
    expect(cases[0].metrics.max_speed_up).toBeUndefined();
    expect(warnings).toContainEqual(
      expect.objectContaining({ code: "no-speed-up", severity: "inconclusive" }),
    );
  });

  test.each([
    [{ model: undefined }, rows, /model is required with a trace/],
    [{ workload: "sustained" }, rows, /trace applies only to the trace workload/],
    [{ capacityBytes: 1000 }, rows, /has no request that finds a page of 64 tokens/],
    [{ trace: "/no/such/trace.jsonl" }, rows, /no\/such\/trace/],
    [{}, rows.map((row) => ({ ...row, timestamp: 0 })), /all its requests at one time/],
  ])("%o is refused before anything is written", async (changes, traceRows, message) => {
    const planning = planStorageBenchmark({ ...optionsFor(traceRows), ...changes });
    await expect(planning).rejects.toMatchObject({ kind: "usage", message: expect.stringMatching(message) });
  });
});

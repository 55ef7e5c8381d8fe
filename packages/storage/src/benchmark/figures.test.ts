import { afterEach, expect, test, vi } from "vitest";
import { CaseRecord } from "./case-record.js";
import { measurementOf } from "./measurement.js";
import { Phase } from "./phase.js";
import { findSaturation } from "./saturation.js";
import { caseWarnings, describeCpuLimit } from "./warnings.js";

afterEach(() => void vi.useRealTimers());

const GIB = 2 ** 30;

/** Four pages of 1 GiB: 500 ms apart, each a second long, starting a second into the repeat. */
function phase(direction, usage = {}) {
  vi.useFakeTimers();
  const made = new Phase(performance.now() - 1000);
  for (let i = 0; i < 4; i++) {
    vi.advanceTimersByTime(500);
    made.add({ direction, bytes: GIB, latencyMs: 1000 });
  }
  made.add({ direction, bytes: 0, latencyMs: 9999, error: new Error() });
  made.usage = { cpuS: 1, busiestThreadS: 0.5, ...usage };
  return made;
}

function trial(usage, info = {}) {
  const backend = {
    client: { info: { bypassesPageCache: true, engine: "io_uring", warnings: [], ...info } },
  };
  const faults = { failedPages: 2, corruptPages: 0, corruptions: [] };
  return {
    backend,
    faults,
    phases: [phase("write"), phase("read", usage)],
    flushMs: 2000,
    seconds: 5,
    startedAt: new Date(),
  };
}

test("the figures follow from the pages that were returned", () => {
  const given = trial();
  given.phases[1].totals.read.verifiedPages = 1;
  given.phases[1].totals.read.roundRates.push(...[4, 1, 3, 2].map((rate) => rate * GIB));
  const spec = { workload: "rounds", pageBytes: GIB, tokens: { parts: 1, perPage: 64, promptPages: 5 } };
  const { values, perSecond, spans, distributions } = measurementOf(given, spec, true);
  expect(values).toMatchObject({
    write_gib_per_s: 2,
    read_iops: 2,
    read_bytes: 4 * GIB,
    achieved_depth: 2,
    cpu_s_per_gib: 0.25,
    verified_percent: 25,
    completed: 8,
    restored_tokens_per_s: 128,
    estimated_prompt_load_ms: 2500,
    // As the original picks them: sorted[floor(n * p)].
    read_round_mean_gib_per_s: 2.5,
    read_round_p25_gib_per_s: 2,
    read_round_p50_gib_per_s: 3,
    read_round_p75_gib_per_s: 4,
  });
  expect(distributions.read_latency_ms.percentile(100)).toBe(1000);
  expect([perSecond.restored_tokens, spans.read_gib]).toEqual([
    [0, 64, 128, 64],
    [1, 3],
  ]);
  expect(measurementOf(given, spec, false).values).toMatchObject({ write_gib_per_s: 1, read_gib_per_s: 2 });
});

/** A case whose repeats each read 4 GiB, of which the kernel counted so many for the process and the machine. */
function caseOn(type: string, counts: (number | undefined)[][], { direct = undefined, options = [] } = {}) {
  const device = /^(ext4|fuseblk)$/.test(type) ? { name: "sda" } : undefined;
  const target = { mount: { type, options }, device, inMemory: type === "tmpfs" };
  const tokens = { perPage: 64, promptPages: 5 };
  const spec = { workload: "rounds", pageBytes: GIB, pages: 4, entries: 1, numjobs: 1, tokens, ranks: 1 };
  const record = new CaseRecord(spec, { direct, repeat: counts.length }, target);
  for (const pair of counts) {
    const [processReadBytes, machineReadBytes] = pair.map((count) => count && count * GIB);
    record.addRepeat(
      trial({ processReadBytes, machineReadBytes }, { bypassesPageCache: direct ?? type !== "tmpfs" }),
    );
  }
  const built = record.build();
  return { ...built.case, warning: built.warnings.find(({ code }) => code === "page-cache")?.message };
}

test.each([
  ["ext4", 4, 4],
  ["btrfs", 4, 4],
  ["overlay", 4, 4],
  ["zfs", 4, 4],
  ["nfs4", 4, 0],
])("on %s, %i GiB for the process and %i for the machine prove that reads were direct", (type, ...counts) => {
  const { settings, metrics, warning } = caseOn(type, [counts]);
  expect([settings.pageCacheBypassed, metrics.read_gib_per_s.value, warning]).toEqual([true, 2, undefined]);
});

test.each([
  ["ext4", 1, 4],
  ["overlay", 0, 4],
  ["overlay", 4, 0],
  ["zfs", 4, 0],
  ["zfs", 0, 0],
  ["fuseblk", 0, 1],
])("on %s, %i GiB for the process and %i for the machine leave the reads' speed out", (type, ...counts) => {
  const { warning, ...result } = caseOn(type, [[4, 4], counts]);
  expect(result.settings.pageCacheBypassed).toBe(false);
  expect(warning).toContain("left out");
  expect(new Set(JSON.stringify(result).match(/\b(read|restored|estimated)_\w+/g))).toEqual(
    new Set(["read_bytes"]),
  );
  expect(result.metrics.write_gib_per_s).toBeDefined();
});

test.each([
  ["fuse.juicefs", 0, 4],
  ["lustre", 0, 0],
  ["zfs", 0, 4],
  ["fuseblk", 0, 4],
  ["ext4", undefined, undefined],
])("on %s, %s GiB for the process and %s for the machine prove nothing", (type, ...counts) => {
  const { settings, metrics, warning } = caseOn(type, [counts]);
  expect(settings).toMatchObject({ direct: true, pageCacheBypassed: false, pageCacheChecked: false });
  expect([metrics.read_gib_per_s.value, metrics.write_gib_per_s.value]).toEqual([2, 1]);
  expect(warning).toContain("nothing shows");
});

test("reads from memory are reported, as memory's, where the user chose memory", () => {
  for (const { metrics, warning } of [
    caseOn("tmpfs", [[0, 0]]),
    caseOn("ext4", [[0, 0]], { direct: false }),
  ]) {
    expect(metrics.read_gib_per_s.value).toBe(2);
    expect(warning).toContain("the read figures are memory's");
  }
});

test("persistent memory is not taken for a cache", () => {
  expect(caseOn("ext4", [[0, 0]], { options: ["dax=always"] }).metrics.read_gib_per_s.value).toBe(2);
});

test("a busy thread or busy CPUs are named", () => {
  expect(describeCpuLimit(phase("read"), 2)).toBeUndefined();
  expect(describeCpuLimit(phase("read", { cpuS: 2, busiestThreadS: 1.9 }), 2)).toBe(
    "one thread was 95% busy while reading",
  );
  expect(describeCpuLimit(phase("write", { cpuS: 3.8 }), 2)).toBe("all CPUs were 95% busy while writing");
});

test("a depth that was not reached is named, and rounds are expected to drain", () => {
  const result = { name: "x", metrics: { achieved_depth: { value: 4 } }, params: {}, settings: {} };
  const codes = (workload) =>
    caseWarnings(result, { workload, entries: 8, numjobs: 1 }, []).map(({ code }) => code);
  expect([codes("sustained"), codes("rounds")]).toEqual([["low-depth"], []]);
});

test.each([
  [{ 16: 10, 1: 2, 4: 9.2, 2: 5 }, [], { depth: 4, gibPerS: 9.2, saturated: true }],
  [{ 1: 2, 2: 4, 4: 8 }, [], { depth: 4, saturated: false }],
  [{ 1: 9, 2: 10, 4: 3 }, [], { depth: 1, saturated: true }],
  [{ 1: 2, 2: 8, 4: 8 }, ["2", "4"], { depth: 2, saturated: false }],
  [{ 4: 8 }, [], undefined],
])("rates %o, client-bound at %o, saturate as %o", (rates, bound, verdict) => {
  const cases = Object.entries(rates).map(([name, value]) => ({
    name,
    complete: true,
    params: { workload: "sustained", pageBytes: 4096, entries: 1, numjobs: Number(name) },
    metrics: { read_gib_per_s: { value } },
  }));
  const warnings = bound.map((name) => ({ code: "client-bound", case: name }));
  expect(findSaturation({ cases, warnings })).toMatchObject(
    verdict ? [{ direction: "read", ...verdict }] : [],
  );
});

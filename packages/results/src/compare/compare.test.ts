import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { caseWith, documentOf, documentWith } from "../../../../test/documents.js";
import { scratchFolder } from "../../../../test/scratch.js";
import { compareFiles, compareResults } from "../index.js";

const steady = (centre = 100) => [centre, centre * 1.001, centre * 0.999];
const sized = (size, rate = 100, more = {}) =>
  caseWith({ rate: steady(rate) }, { name: `size=${size}`, params: { size, ...more } });
const outcome = (...args) => {
  const { comparison, warnings } = compareResults(...args);
  return [comparison.verdict, ...warnings.map(({ code }) => code)];
};

describe("matching", () => {
  test("is by tool and params, whatever the order or the names", () => {
    const next = [
      { ...sized(2, 50), name: "renamed", params: { dtype: "a", size: 2 } },
      sized(1, 100, { dtype: "a" }),
      sized(3),
    ];
    const { comparison } = compareResults(
      documentOf([1, 2].map((size) => sized(size, 100, { dtype: "a" }))),
      documentOf(next),
    );
    expect(comparison.cases.map(({ name, verdict }) => [name, verdict])).toEqual([
      ["size=1", "same"],
      ["renamed", "worse"],
    ]);
    expect(comparison.onlyInNew).toEqual(["size=3"]);
  });

  test("a case that the new side lacks leaves it open", () => {
    expect(outcome(documentOf([sized(1), sized(2)]), documentOf(sized(1)))).toEqual([
      "cannot-tell",
      "case-missing",
    ]);
  });

  test.each([
    [documentOf(sized(2)), /size is 1 against 2/],
    [documentOf(sized(1), { tool: "other" }), /from demo and the other from other/],
    [documentOf([]), /new has none/],
  ])("no case in common names the cause", (next, cause) => {
    expect(() => compareResults(documentOf(sized(1)), next)).toThrow(cause);
  });

  test("a param can be ignored", () => {
    expect(outcome(documentOf(sized(1)), documentOf(sized(2, 50)), { ignoreParams: ["size"] })).toEqual([
      "worse",
    ]);
  });

  test("an imported case matches on the params it has, unless several cases fit", () => {
    const imported = documentOf(sized(1), { importedFrom: "fio" });
    expect(outcome(imported, documentOf([sized(1, 50, { depth: 1 }), sized(2)]))).toEqual([
      "worse",
      "no-baseline",
      "params-unconfirmed",
    ]);
    const both = documentOf([1, 2].map((depth) => sized(1, 50, { depth })));
    expect(() => compareResults(imported, both)).toThrow(/which of several cases/);
  });
});

describe("unlike things", () => {
  test("get no verdict across sources", () => {
    expect(outcome(documentOf(sized(1)), documentOf({ ...sized(1, 10), source: "measured" }))).toEqual([
      "cannot-tell",
      "unlike",
    ]);
  });

  test("a deciding metric that is gone, or in another unit, leaves it open", () => {
    const base = documentWith({ rate: steady(), time_ms: steady() });
    expect(outcome(base, documentWith({ rate: steady() }))).toEqual(["cannot-tell", "metric-missing"]);
    const rescaled = documentWith({ rate: steady(), time_ms: steady(0.1) });
    rescaled.cases[0].metrics.time_ms.unit = "s";
    expect(outcome(base, rescaled)).toEqual(["cannot-tell", "unit-differs"]);
  });

  test("settings and environment are shown where they differ", () => {
    const side = (backend, driver, port) =>
      documentOf(
        { ...sized(1), settings: { backend, seed: 1, port } },
        { environment: { cpu: "x", gpus: [{ name: "g", driver }] } },
      );
    const { comparison } = compareResults(
      [side("native", "1", 1), side("native", "1", 2)],
      [side("wasm", "2", 3), side("wasm", "2", 4)],
    );
    expect(comparison.cases[0].settings).toEqual([{ key: "backend", base: "native", new: "wasm" }]);
    expect(comparison.environment).toEqual([{ key: "gpus.0.driver", base: "1", new: "2" }]);
  });

  test("a server's settings are shown where both sides state them, and its counters never", () => {
    const side = (server) => documentOf(sized(1), { environment: { server } });
    const running = (maxRunning) => {
      const info = { internal_states: [{ last_gen_throughput: maxRunning }], random_seed: maxRunning };
      return side({ engine: "sglang", settings: { maxRunning, dtype: "auto" }, info });
    };
    expect(compareResults(running(2), running(8)).comparison.environment).toEqual([
      { key: "server.settings.maxRunning", base: 2, new: 8 },
    ]);
    expect(compareResults(side({ info: null }), running(8)).comparison.environment).toEqual([]);
  });

  test("random-ids is the workload random, and another workload is refused with the way round", () => {
    const side = (dataset) => documentOf({ ...sized(1), params: { dataset } });
    expect(compareResults(side("random-ids"), side("random")).comparison.cases).toHaveLength(1);
    expect(() => compareResults(side("sharegpt"), side("random"))).toThrow(
      expect.objectContaining({ code: "not-comparable", option: "ignoreParams" }),
    );
  });

  test("a run's own warnings are passed on", () => {
    const next = documentOf(sized(1), { warnings: [{ code: "client-bound", message: "too slow" }] });
    expect(compareResults(documentOf(sized(1)), next).warnings).toEqual([
      { code: "client-bound", severity: "inconclusive", message: "new: too slow" },
    ]);
  });
});

describe("failures", () => {
  const failing = (count, cause = "timeout") =>
    documentWith(
      { rate: steady(), completed: [1000 - count, 0, 0], failed_requests: [count, 0, 0] },
      count > 0 ? { failures: [{ cause, count, messages: [] }] } : {},
    );

  test.each([
    ["the first one", failing(0), failing(1), "worse"],
    ["a new cause", failing(5), failing(1, "http-500"), "worse"],
    ["clearly more", failing(5), failing(50), "worse"],
    ["a few more", failing(5), failing(7), "cannot-tell"],
    ["fewer", failing(5), failing(2), "same"],
    ["none left", failing(5), failing(0), "same"],
  ])("%s", (_, base, next, verdict) => {
    expect(compareResults(base, next).comparison.verdict).toBe(verdict);
  });

  test("count even with other metrics chosen, or across sources", () => {
    const next = failing(1);
    next.cases[0].source = "measured";
    expect(compareResults(failing(0), next, { metrics: ["rate"] }).comparison.verdict).toBe("worse");
  });

  test("count in a case that only the new side has", () => {
    const added = { ...failing(3).cases[0], name: "added", params: { size: 2 } };
    expect(outcome(documentOf(sized(1)), documentOf([sized(1), added]))).toEqual([
      "worse",
      "new-failure",
      "no-baseline",
    ]);
  });

  test("a run that broke is worse, and one that was interrupted is open", () => {
    const stopped = (code, cases) => documentOf(cases, { error: { code, message: "m" } });
    expect(outcome(documentOf(sized(1)), stopped("server-died", []))[0]).toBe("worse");
    expect(outcome(documentOf(sized(1)), stopped("interrupted", sized(1)))).toEqual([
      "cannot-tell",
      "stopped-early",
    ]);
  });
});

test.each([
  [{ tolerance: 1 }, "tolerance"],
  [{ tolerance: Number.NaN }, "tolerance"],
  [{ confidence: 95 }, "confidence"],
  [{ metrics: ["rat"] }, "metrics"],
  [{ metrics: ["constructor"] }, "metrics"],
  [{ metrics: [] }, "metrics"],
  [{ ignoreParams: ["siz"] }, "ignoreParams"],
])("%o is refused", (options, option) => {
  expect(() => compareResults(documentOf(sized(1)), documentOf(sized(1)), options)).toThrow(
    expect.objectContaining({ code: "invalid-option", option }),
  );
});

test("each file of a folder is one run", async () => {
  const files = [100, 101, 99].flatMap((rate) => [
    [`base/${rate}.json`, JSON.stringify(documentWith({ rate: [rate] }))],
    [`new/${rate}.json`, JSON.stringify(documentWith({ rate: [rate / 2] }))],
  ]);
  const folder = scratchFolder(Object.fromEntries(files));
  const { tool, comparison } = await compareFiles(join(folder, "base"), join(folder, "new"));
  expect([tool, comparison.verdict]).toEqual(["compare", "worse"]);
  expect(comparison.cases[0].metrics[0].repeats).toEqual({ base: 3, new: 3 });
});

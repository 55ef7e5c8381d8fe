import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { compareFiles } from "../compare/files.js";
import { parseAnyResult } from "./load.js";

const textOf = (name: string) =>
  readFileSync(new URL(`../../test/data/${name}.jsonl`, import.meta.url), "utf8");
const rowsOf = (name: string) =>
  textOf(name)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const jsonl = (...rows: object[]) => rows.map((row) => JSON.stringify(row)).join("\n");
const namesOf = (...rows: object[]) => parseAnyResult(jsonl(...rows)).cases.map(({ name }) => name);

describe("vLLM's metadata", () => {
  const [plain, routed, cacheAware] = rowsOf("vllm-with-metadata");

  /** Each compared case's name, and its median TTFT on both sides. */
  async function compared(files: Record<string, string>) {
    const folder = scratchFolder(files);
    const { comparison } = await compareFiles(join(folder, "base"), join(folder, "new"));
    return comparison.cases.map(({ name, metrics }) => [
      name,
      metrics.find((metric) => metric.name === "ttft_p50_ms")?.change,
    ]);
  }

  test("makes a case of each deployment", () => {
    const { cases } = parseAnyResult(textOf("vllm-with-metadata"));
    expect(cases.map(({ name, metrics }) => [name, metrics.ttft_p50_ms.runs])).toEqual([
      ["rate=inf deployment=plain", [4000]],
      ["rate=inf deployment=routed", [950]],
      ["rate=inf deployment=cache-aware", [850]],
    ]);
  });

  test("may have the name of a setting, or come from a sweep", () => {
    expect(namesOf({ ...plain, model: "a" }, { ...plain, model: "b" })).toEqual([
      "rate=inf model=a",
      "rate=inf model=b",
    ]);
    const swept = [64, 64, 128].map((max_num_seqs, i) => ({ ...plain, run_number: i, max_num_seqs }));
    expect(namesOf(...swept)).toEqual(["rate=inf max_num_seqs=64", "rate=inf max_num_seqs=128"]);
  });

  test("that counts repeats, and a figure that is new, make no case", () => {
    const repeats = [1, 2].map((run) => ({ ...plain, run: `${run}`, new_figure: run }));
    expect(namesOf(...repeats)).toEqual(["rate=inf"]);
  });

  test.each([
    ["in another order", { base: jsonl(plain, routed), new: jsonl(routed, plain) }],
    [
      "in files of their own",
      { "base/1.json": jsonl(plain), "base/2.json": jsonl(routed), new: jsonl(routed, plain) },
    ],
  ])("pairs each deployment with itself %s", async (_, files) => {
    expect(await compared(files)).toEqual([
      ["rate=inf deployment=plain", 0],
      ["rate=inf deployment=routed", 0],
    ]);
  });

  test("picks a single run's deployment out of several", async () => {
    expect(await compared({ base: jsonl(plain, routed, cacheAware), new: jsonl(routed) })).toEqual([
      ["rate=inf deployment=routed", 0],
    ]);
  });

  test("that differs only between the sides is what is compared", async () => {
    expect(await compared({ base: jsonl(plain), new: jsonl(routed) })).toEqual([
      ["rate=inf", expect.closeTo(950 / 4000 - 1, 9)],
    ]);
  });
});

test("SGLang's runs differ by the server's settings, and by what a script added", () => {
  const row = JSON.parse(textOf("sglang").split("\n")[0].replace("Infinity", '"inf"'));
  const served = (info: object) => ({ ...row, server_info: { ...row.server_info, ...info } });
  expect(namesOf(served({ enable_mixed_chunk: false }), served({ enable_mixed_chunk: true }))).toEqual([
    "concurrency=4 enable_mixed_chunk=false",
    "concurrency=4 enable_mixed_chunk=true",
  ]);
  expect(namesOf({ ...row, gpu: "H100" }, { ...row, gpu: "H200" })).toHaveLength(2);
  expect(namesOf(served({ random_seed: 1, port: 1 }), served({ random_seed: 2, port: 2 }))).toHaveLength(1);
});

test("aiperf's runs differ by where they were sent", () => {
  const [summary] = rowsOf("aiperf-0.13");
  const sentTo = (url: string) => ({
    ...summary,
    input_config: { ...summary.input_config, endpoint: { ...summary.input_config.endpoint, urls: [url] } },
  });
  expect(namesOf(sentTo("http://me:pw@a:8000/"), sentTo("b:8000"))).toEqual([
    "concurrency=4 url=a:8000",
    "concurrency=4 url=b:8000",
  ]);
});

describe("fio", () => {
  const [report] = rowsOf("fio");

  test("runs differ by their other options, and each keeps its writes and reads together", () => {
    const polled = { ...report, "global options": { ...report["global options"], hipri: "" } };
    const { cases } = parseAnyResult(jsonl(report, polled));
    expect(cases.map(({ params }) => params.hipri)).toEqual([null, "1"]);
    for (const { metrics } of cases) {
      expect([metrics.write_iops.runs.length, metrics.read_iops.runs.length]).toEqual([1, 1]);
    }
  });

  test("a job that did nothing is counted and named", () => {
    const idle = { ...report.jobs[0], groupid: 9, write: report.jobs[0].read };
    expect(parseAnyResult(jsonl({ ...report, jobs: [...report.jobs, idle] })).warnings).toContainEqual(
      expect.objectContaining({
        code: "rows-left-out",
        message: expect.stringContaining("line 1 item 3: the job read and wrote nothing"),
      }),
    );
  });
});

test("copies, and runs behind other text, are counted and named", () => {
  const [first, second] = textOf("vllm-with-metadata").split("\n");
  const { warnings } = parseAnyResult([first, first, `b.json:${second}`, "Done."].join("\n"), "runs/a.json");
  expect(warnings.map(({ message }) => message)).toEqual(
    expect.arrayContaining([
      "a.json: 1 row was left out (line 2: it is an exact copy of another run)",
      expect.stringMatching(/^a.json: 2 rows were left out \(line 3: its JSON follows .*line 4: .*"Done."/),
    ]),
  );
});

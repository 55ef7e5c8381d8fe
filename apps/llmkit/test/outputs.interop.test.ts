import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { echoingGateway } from "./echoing-gateway.js";
import { llmkit } from "./llmkit.js";
import { contents, expectRefused, result, shell } from "./outputs.js";

const load = "--num-prompts 4 --random-input-len 8 --random-output-len 4 --warmup-requests 0";

test.each([
  "compare a/1.json b/1.json --output ./b/../b/1.json",
  "compare a b --output link.json",
  "compare a b --output hard-link.json",
  "report a --format csv -o a/1.json",
  `ab 'cat a/1.json' 'sh -c "cat b/1.json"' --output b/1.json`,
  "bench-serving --simulate --dataset-path prompts.jsonl --records prompts.jsonl",
  "bench-serving --simulate --dataset-path prompts.jsonl --output-file prompts.jsonl",
  "bench-serving --simulate --output new.json --records new.json",
  "bench-storage --model model --output model/config.json",
  "bench-storage --path prompts.jsonl --output prompts.jsonl",
  "profile-decode --method roofline --gpu h200 --model model --output model/config.json",
  "tune-experts --simulate --output prompts.jsonl -- --chat-template=prompts.jsonl",
  "tune-serving --simulate --dataset-path prompts.jsonl --output prompts.jsonl",
])("%s is refused, and changes no file", expectRefused);

test("a report may be drawn again into the folder of its results", async () => {
  const cwd = scratchFolder({ "a/1.json": result(), "a/report.html": "old" });
  expect((await llmkit(["report", "a", "-o", "a/report.html"], { cwd })).exitCode).toBe(0);
  expect(readFileSync(join(cwd, "a/report.html"), "utf8")).toContain("<!doctype html>");
});

test.each(["compare a b --output b/verdict.json", "report a --format md -o a/summary.txt"])(
  "%s may be run again",
  async (line) => {
    const cwd = scratchFolder({ "a/1.json": result(), "b/1.json": result() });
    const first = await shell(`llmkit ${line}`, cwd);
    expect(first.stderr).not.toContain("error: ");
    expect(await shell(`llmkit ${line}`, cwd)).toEqual(first);
  },
);

test("a run may be repeated under a tag that is also its output's name", async () => {
  const cwd = scratchFolder({ nightly: result() });
  const finished = await shell(`llmkit bench-serving --simulate ${load} --tag nightly --output nightly`, cwd);
  expect(finished.exitCode).toBe(0);
  expect(JSON.parse(readFileSync(join(cwd, "nightly"), "utf8")).tool).toBe("bench-serving");
});

test.each([
  ["the probe fails", () => true],
  ["every request after the probe fails", (count) => count > 1],
])("a benchmark leaves every file alone when %s", async (_, refuses) => {
  const cwd = scratchFolder({ "base.json": result(), "records.jsonl": "{}\n", "rows.jsonl": "{}\n" });
  const before = contents(cwd);
  const { host } = await echoingGateway(refuses);
  const outputs = "--output base.json --records records.jsonl --output-file rows.jsonl";
  const { exitCode, stderr } = await shell(`llmkit bench-serving --base-url ${host} ${load} ${outputs}`, cwd);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining("base.json is unchanged")]);
  expect(contents(cwd)).toEqual(before);
});

test("the records of requests that failed before the first success are kept with it", async () => {
  const cwd = scratchFolder({ "records.jsonl": "{}\n" });
  const { host } = await echoingGateway((count) => count === 2);
  await shell(
    `llmkit bench-serving --base-url ${host} ${load} --max-concurrency 1 --records records.jsonl`,
    cwd,
  );
  const records = readFileSync(join(cwd, "records.jsonl"), "utf8").trim().split("\n").map(JSON.parse);
  expect(records.map((record) => "failure" in record)).toEqual([true, false, false, false]);
  expect(readdirSync(cwd)).toEqual(["records.jsonl"]);
});

test.each([
  "ab false true --output base.json",
  "profile-decode --base-url 127.0.0.1:1 --num-gpus 1 --output base.json",
  "bench-expert --mode client --port 1 --hidden-size 64 --intermediate-size 96 --output base.json",
])("%s measures nothing, and leaves the earlier result", async (line) => {
  const earlier = result();
  const cwd = scratchFolder({ "base.json": earlier });
  expect((await shell(`llmkit ${line}`, cwd)).exitCode).toBe(1);
  expect(readFileSync(join(cwd, "base.json"), "utf8")).toBe(earlier);
});

test.each([
  "llmkit report a.json > /dev/full",
  "llmkit completion bash > /dev/full",
  "llmkit --help > /dev/full",
  // The limit lets the first kilobyte through, as a disk does that fills up during the write.
  "trap '' XFSZ; ulimit -f 1; llmkit report a.json --format html > cut.html",
])("%s exits 1", async (line) => {
  const { exitCode, stderr } = await shell(line, scratchFolder({ "a.json": result() }));
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/^error: cannot write to stdout: /)]);
});

test("a reader that stops early is no error", async () => {
  const finished = await shell(
    "llmkit report a.json --format html | true",
    scratchFolder({ "a.json": result() }),
  );
  expect(finished).toEqual({ exitCode: 0, stdout: "", stderr: "" });
});

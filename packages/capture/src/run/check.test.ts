import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { loadResult } from "@llmkit/results";
import { startSimulator } from "@llmkit/simulator";
import { expect, onTestFinished, test } from "vitest";
import { drifts, only, project, tinyLoad } from "../../test/harness.js";
import { acceptRecording, diffRecordings, formatReport } from "../index.js";

const loads = { "bench-random-c1": { ...tinyLoad, "max-concurrency": 1 } };

test("an upgrade: both versions are shown, the evidence is kept, and accept takes it", async () => {
  const { record, check, fake, contents, options, path } = project({
    ...only("metrics", "greedy"),
    facts: [{ fact: "*", tolerance: "5%" }],
  });
  fake({ metrics: "sglang:old 1\nsglang:kept 1\n" });
  await record();
  const baseline = contents("out-s");
  const [, , third] = JSON.parse(baseline["greedy.txt"].split("\n")[0]).tokens;

  fake({ version: "2.0", metrics: "sglang:kept 1\nsglang:new 1\n", swap: [third, " wrong"] });
  const report = await check();
  const text = formatReport(report);
  expect(text).toContain("engine: recorded with sglang 1.0, now sglang 2.0\n");
  expect(text).toContain(`token 3 is the first that differs: "${third}" became " wrong"`);
  expect(report.notes).toEqual(["metrics.txt: metric sglang:new was added"]);
  expect(drifts(report).at(-1)).toEqual(["metrics.txt", "metric sglang:old", "present", "absent"]);
  expect(contents("out-s")).toEqual(baseline);
  expect(drifts(await diffRecordings(path("out-s"), path("new-s")))).toEqual(drifts(report));

  await acceptRecording({ workDir: options.workDir });
  expect([contents("out-s.previous"), existsSync(path("new-s"))]).toEqual([baseline, false]);
  expect((await check()).verdict).toBe("passed");
});

test("an answer that turns wrong is drift, and one that turns right informs", async () => {
  const questions = [
    { question: "Capital of France?", answer: "Paris" },
    { question: "2 + 2?", answer: [4, "four"] },
  ];
  const suite = { ...only("answers"), probes: { answers: { questions } } };
  const { record, check, fake, edit } = project(suite);
  fake({ says: "Paris." });
  await record();
  fake({ says: "Four." });
  const report = await check();
  expect(drifts(report)).toEqual([["answers.txt", "answer 1", true, false]]);
  expect(report.notes).toEqual(["answers.txt: answer 2 went from false to true"]);
  edit({ ...suite, facts: [{ fact: "correct", min: 1 }] });
  expect((await check()).verdict).toBe("passed");
});

test("a server that produces no tokens fails, and never becomes the baseline", async () => {
  const { record, check, fake, options } = project({ ...only("bench-random-c1"), loads });
  await record();
  fake({ faults: [{ kind: "no-tokens", skip: 1 }] });
  const report = await check();
  expect([report.verdict, report.files[0].status]).toEqual(["failed", "drift"]);
  await expect(acceptRecording(options)).rejects.toThrow("default cannot become the baseline");
});

test("facts hold exactly, or as the last rule that names them says", async () => {
  const suite = (prompts, facts) => ({
    ...only("bench-random-c1"),
    loads: { "bench-random-c1": { ...tinyLoad, "num-prompts": prompts } },
    facts,
  });
  const { record, check, edit } = project(suite(10));
  await record();
  edit(
    suite(11, [
      { fact: "Total *", ignore: true },
      { fact: "Successful requests", tolerance: "10%" },
      { fact: "Total input tokens", tolerance: 19 },
      { client: "log", fact: "context_len", min: 1 },
    ]),
  );
  const report = await check();
  expect(drifts(report)).toEqual([["bench-random-c1.txt", "Total input tokens", 200, 220]]);
  expect(report.limits).toMatchObject([{ message: "context_len is absent, but must be at least 1" }]);
});

test("timings are saved as results, and fail only past a limit", async () => {
  const suite = { ...only("bench-random-c1"), loads };
  const { record, check, edit, fake, path } = project(suite);
  await record({ repeat: 2 });
  const { cases } = await loadResult(path("out-s/result-default.json"));
  expect(cases.map(({ name, source, repeats }) => [name, source, repeats.length])).toEqual([
    ["default start", "measured", 1],
    ["default bench-random-c1", "measured", 2],
  ]);
  // No token is early, so the limit is broken on any machine.
  fake({ ttftMs: 30 });
  expect((await check()).verdict).toBe("passed");
  edit({ ...suite, timings: [{ timing: "ttft_p50_ms", max: 20 }] });
  expect((await check()).limits[0].message).toMatch(/^ttft_p50_ms is [\d.]+ ms, but must be at most 20$/);
});

test("a limit whose pattern matches nothing in the run is broken", async () => {
  const { record, fake } = project({
    ...only("metrics", "one-token"),
    loads: { "one-token": { ...tinyLoad, "random-output-len": 1 } },
    facts: [
      { fact: "metric sglang:spec_*", equals: "present" },
      { fact: "logged *", equals: "absent" },
    ],
    timings: [{ timing: "tpot_*", max: 5 }],
  });
  fake({ metrics: "sglang:running 0\n" });
  expect((await record()).limits.map(({ message }) => message)).toEqual([
    "metric sglang:spec_* is absent, but must be present",
    "tpot_* is absent, but must be at most 5",
  ]);
});

test("secrets and the home folder reach no file and no report", async () => {
  const secrets = ["sk-flag-secret", "hf_env_secret"];
  const said = `${secrets.join(" ")} ${homedir()}/x`;
  const { record, check, fake, contents } = project({
    ...only("server-info", "generate", "bench-random-c1"),
    loads,
    flags: ["--api-key", secrets[0], "--download-dir", `${homedir()}/models`],
    env: { HF_TOKEN: secrets[1] },
  });
  fake({ log: `ValueError: ${said}`, says: said });
  const reports = [await record()];
  fake({ log: `ValueError: ${said}`, failToStart: true });
  reports.push(await check());
  expect(reports.map(({ verdict }) => verdict)).toEqual(["passed", "failed"]);
  expect(contents("out-s")["server-default.log"]).toContain("ValueError: *** *** ~/x");
  const all = JSON.stringify([contents("out-s"), contents("new-s"), reports]);
  expect([...secrets, `${homedir()}/`].filter((text) => all.includes(text))).toEqual([]);
});

test("no load finds an earlier one's prompts in the cache", async () => {
  const load = { ...tinyLoad, "random-input-len": 64 };
  const { record, read } = project({ ...only("a", "b"), loads: { a: load, b: load } });
  await record();
  await record({ overwrite: true });
  const [, ...cases] = JSON.parse(read("out-s/result-default.json")).cases;
  expect(cases.map(({ metrics }) => metrics.cached_tokens.value)).toEqual([0, 0]);
  expect(read("out-s/b.jsonl").trim().split("\n")).toHaveLength(1);
});

test("a running server is checked again and again, and its absence is an error", async () => {
  const server = await startSimulator({ ttftMs: 0, tpotMs: 0 });
  onTestFinished(() => server.close());
  const { record, check, starts } = project({
    probes: { determinism: { rounds: 2, "batch-size": 12, "max-tokens": 4 } },
    experiments: [
      { name: "default", clients: ["cache-experiment", "determinism", "structured"] },
      { name: "other", flags: "--other" },
    ],
  });
  await record({ baseUrl: server.url });
  const report = await check({ baseUrl: server.url });
  expect([report.verdict, report.files.length, report.now.source, starts()]).toEqual([
    "passed",
    3,
    "simulated",
    [],
  ]);
  expect([report.inconclusive, report.warnings.at(-1).code]).toEqual([true, "left-out"]);
  await server.close();
  await expect(check({ baseUrl: server.url })).rejects.toThrow("cannot reach");
});

test("a simulated run never replaces a measured baseline, and a check needs one", async () => {
  const { record, check } = project(only("metrics"));
  await expect(check()).rejects.toMatchObject({ code: "no-baseline" });
  await expect(check({ program: "./mistyped" })).rejects.toMatchObject({ option: "program" });
  await record();
  await expect(record({ simulate: true })).rejects.toThrow("a measured recording, and this run is simulated");
});

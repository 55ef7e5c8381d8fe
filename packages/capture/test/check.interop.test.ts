import { homedir } from "node:os";
import { loadResult } from "@llmkit/results";
import { expect, test } from "vitest";
import { acceptRecording } from "../src/index.js";
import { drifts, only, project, tinyLoad } from "./harness.js";

const loads = { "bench-random-c1": { ...tinyLoad, "max-concurrency": 1 } };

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

test("a simulated run never replaces a measured baseline, and a check needs one", async () => {
  const { record, check } = project(only("metrics"));
  await expect(check()).rejects.toMatchObject({ code: "no-baseline" });
  await expect(check({ program: "./mistyped" })).rejects.toMatchObject({ option: "program" });
  await record();
  await expect(record({ simulate: true })).rejects.toThrow("a measured recording, and this run is simulated");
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

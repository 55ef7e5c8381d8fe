import { existsSync, renameSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { acceptRecording } from "../src/index.js";
import { drifts, project } from "./harness.js";

const three = {
  experiments: ["a", "b", "c"].map((name) => ({ name, flags: `--${name}`, clients: ["generate"] })),
};
const failures = (report) => report.failures.map(({ experiment, message }) => `${experiment}: ${message}`);
const lastFlags = (starts) => starts.map((line) => line.slice(-1)).join("");

test("a failed experiment ends neither the rest nor the baseline, and only it is resumed", async () => {
  const { record, fake, contents, starts, read } = project(three);
  await record();
  const baseline = contents("out-s");
  fake({ version: "2.0", when: { "--b": { failToStart: true, log: "CUDA error: out of memory" } } });
  expect(failures(await record({ overwrite: true }))).toEqual([expect.stringMatching(/^b: .*out of memory/)]);
  expect(contents("out-s")).toEqual(baseline);

  fake({ version: "2.0" });
  const resumed = await record({ resume: true, overwrite: true });
  expect([resumed.verdict, lastFlags(starts()), resumed.result.cases.length]).toEqual([
    "passed",
    "abcabcb",
    3,
  ]);
  expect(JSON.parse(read("out-s/environment.json")).sglang).toBe("2.0");
});

test("an interrupted run keeps what ended, and what changed since runs again", async () => {
  const { record, edit, starts, path } = project(three);
  const stop = new AbortController();
  const onProgress = ({ phase, experiment }) => phase === "running" && experiment === "c" && stop.abort();
  expect((await record({ signal: stop.signal, onProgress })).verdict).toBe("interrupted");
  expect([existsSync(path("out-s")), existsSync(path("new-s/b-generate.txt"))]).toEqual([false, true]);

  edit({ experiments: three.experiments.with(1, { ...three.experiments[1], flags: "--d" }) });
  const { verdict, warnings } = await record({ resume: true });
  expect([verdict, lastFlags(starts()), warnings[0].code]).toEqual(["passed", "abcdc", "not-resumed"]);
});

test("a resumed run keeps nothing from another version of the engine", async () => {
  const { record, fake, starts } = project(three);
  fake({ when: { "--b": { failToStart: true } } });
  await record();
  fake({ version: "2.0" });
  const { now, warnings } = await record({ resume: true });
  expect([now.engine, lastFlags(starts()), warnings[0].code]).toEqual([
    "sglang 2.0",
    "abcbac",
    "not-resumed",
  ]);
});

test("running the failed experiment alone loses none of the others", async () => {
  const { record, fake, starts, path } = project(three);
  fake({ when: { "--b": { failToStart: true } } });
  await record();
  fake({});
  await record({ only: ["b"] });
  renameSync(path("new-s.unfinished"), path("new-s"));
  await record({ only: ["b"], resume: true, overwrite: true });
  await record({ resume: true, overwrite: true });
  expect([lastFlags(starts()), existsSync(path("out-s/c-generate.txt"))]).toEqual(["abcbb", true]);
});

test("recording or accepting some experiments keeps the rest, and the user's own files", async () => {
  const { record, check, edit, contents, path, options } = project(three);
  await record();
  writeFileSync(path("out-s/NOTES.md"), "mine");
  const baseline = contents("out-s");
  await record({ only: ["b"], overwrite: true });
  expect(contents("out-s")).toMatchObject({
    "NOTES.md": "mine",
    "a-generate.txt": baseline["a-generate.txt"],
  });

  edit({ ...three, flags: "--new" });
  await check();
  await acceptRecording({ ...options, only: ["a"] });
  expect(drifts(await check()).map(([file]) => file)).toEqual([
    "server-b.command.txt",
    "server-c.command.txt",
  ]);
});

test("an experiment that the suite has lost is drift", async () => {
  const { record, check, edit } = project({ experiments: [{ name: "a" }, { name: "b" }] });
  await record();
  edit({ experiments: [{ name: "a" }] });
  expect(drifts(await check())).toEqual([["server-b.log", "missing"]]);
});

test("a swap that was cut off is finished, and two runs cannot share a folder", async () => {
  const { record, check, path } = project({ experiments: [{ name: "a" }] });
  await record();
  await record({ overwrite: true });
  renameSync(path("out-s"), path("out-s.next"));
  const outcomes = await Promise.allSettled([check(), check()]);
  expect(outcomes.map(({ value, reason }) => value?.verdict ?? reason.code).sort()).toEqual([
    "busy",
    "passed",
  ]);
});

test("an expected start failure must happen, and for its own reason", async () => {
  const { record, fake } = project({
    experiments: ["a", "b", "c"].map((name) => ({
      name,
      flags: `--${name}`,
      expect: "start-failure",
      "start-error": "too long",
    })),
  });
  fake({ when: { "--a": { failToStart: true, log: "ValueError: too long" }, "--b": { failToStart: true } } });
  expect(failures(await record())).toEqual([
    expect.stringContaining('b: the start failed, but without "too long" in the log'),
    "c: the server started, but it is expected to fail at its start",
  ]);
});

test("a crash fails its experiment unless it is tolerated, and a hang ends at the limit", async () => {
  const clients = ["metrics", "generate", "greedy"];
  const { record, check, fake } = project({
    "client-timeout-s": 1,
    experiments: [
      { name: "a", clients, expect: "may-crash" },
      { name: "b", clients },
      { name: "c", clients, flags: "--c" },
    ],
  });
  fake({ crash: true, when: { "--c": { crash: false, hang: true } } });
  const report = await record();
  expect(report.notes).toEqual(["a: the server crashed, which the suite tolerates"]);
  expect(failures(report)).toEqual([
    expect.stringMatching(/^b: generate: .*code 9/),
    "c: generate: not done within 1 s (client-timeout-s)",
  ]);
  await record({ only: ["a"] });
  expect((await check({ only: ["a"] })).verdict).toBe("passed");
});

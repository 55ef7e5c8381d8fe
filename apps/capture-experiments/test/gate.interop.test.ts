import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { startSimulator } from "@llmkit/simulator";
import { expect, onTestFinished, test } from "vitest";
import { tinyLoad } from "../../../packages/capture/test/harness.js";
import { machine } from "./machine.js";

const suite = { engine: "sglang", model: "m", experiments: [{ name: "default", clients: ["metrics"] }] };
const outputs = "--junit j.xml --markdown m.md --output r.json";
const earlierOutputs = { "j.xml": "earlier", "m.md": "earlier", "r.json": "earlier" };

function project(changes = {}, files = {}) {
  const made = machine({ sglang: true, files });
  made.write("s.yaml", { ...suite, ...changes });
  return { ...made, capture: (flags = "") => made.run(`--suite s.yaml ${flags}`.trim()) };
}

test.each([
  [{ command: ["./serve.sh"] }, "the ./serve.sh command is not an executable file"],
  [{ engine: "vllm" }, "the vllm command is not on PATH"],
  [{ requires: { "gpu-memory-gib": 20 } }, "the suite needs an NVIDIA GPU"],
])("a user's own suite with %j is an error, and no skip", async (changes, reason) => {
  const { capture } = project(changes, { "serve.sh": "#!/bin/sh\n" });
  expect(await capture("--check")).toMatchObject({
    exitCode: 1,
    stdout: "",
    stderr: expect.stringContaining(`error: cannot check: ${reason}`),
  });
});

test("a second recording shows its drift and keeps the first, until the user says otherwise", async () => {
  const { capture, contents, write, run } = project();
  write("fake.json", { metrics: "sglang:old 1\n" });
  await capture();
  const first = contents("out-s");
  expect(await capture()).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("is unchanged") });

  write("fake.json", { metrics: "sglang:new 1\n" });
  for (const flags of ["", "--only default", "--resume"]) {
    const { exitCode, stdout } = await capture(flags);
    expect([exitCode, stdout]).toEqual([1, expect.stringContaining("drift: metrics.txt")]);
  }
  expect(contents("out-s")).toEqual(first);

  expect((await capture("--overwrite")).exitCode).toBe(0);
  expect(contents("out-s.previous")).toEqual(first);
  expect((await run("diff out-s.previous out-s")).exitCode).toBe(1);

  const second = contents("out-s");
  write("fake.json", { failToStart: true });
  expect((await capture("--overwrite")).exitCode).toBe(1);
  expect([contents("out-s"), contents("out-s.previous")]).toEqual([second, first]);
});

test("an experiment that the baseline lacks is added by name, and a renamed one replaces nothing", async () => {
  const { capture, contents, write } = project({ experiments: [{ name: "a" }, { name: "b" }] });
  await capture("--only a");
  const { "recording.json": _, ...first } = contents("out-s");
  expect((await capture("--check")).exitCode).toBe(1);
  expect((await capture("--only b")).exitCode).toBe(0);
  expect((await capture("--check")).exitCode).toBe(0);

  write("s.yaml", { ...suite, experiments: [{ name: "c" }] });
  expect((await capture()).exitCode).toBe(1);
  expect(contents("out-s")).toMatchObject(first);
});

test("a simulated baseline is replaced only on request", async () => {
  const { capture, read } = project();
  await capture("--simulate");
  expect(await capture()).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("(--overwrite)") });
  await capture("--overwrite");
  expect(JSON.parse(read("out-s/recording.json")).source).toBe("measured");
});

test("a check that ignores every fact cannot tell", async () => {
  const { capture } = project({ facts: [{ fact: "*", ignore: true }] });
  await capture();
  expect(await capture("--check")).toMatchObject({
    exitCode: 3,
    stdout: expect.stringContaining("cannot tell: no fact and no limit was checked"),
  });
});

test("a check of a running server with no client cannot tell", async () => {
  const server = await startSimulator({ ttftMs: 0, tpotMs: 0 });
  onTestFinished(() => server.close());
  const { capture } = project({ experiments: [{ name: "default" }] });
  await capture(`--base-url ${server.url}`);
  expect((await capture(`--base-url ${server.url} --check`)).exitCode).toBe(3);
});

test("a check cannot tell when the baseline has no like timing for a tolerance", async () => {
  const timed = (concurrency) => ({
    ...suite,
    loads: { load: { ...tinyLoad, "max-concurrency": concurrency } },
    experiments: [{ name: "default", clients: ["load"] }],
    timings: [{ timing: "e2e_p50_ms", tolerance: 1_000_000 }],
  });
  const { capture, write, run } = project(timed(1));
  await capture();
  write("s.yaml", timed(2));
  expect((await capture("--check")).exitCode).toBe(3);
  await run("accept");
  expect((await capture("--check")).exitCode).toBe(0);
});

test("a file that both recordings have lost, and a baseline that failed, are no match", async () => {
  const { cwd, capture, read, write, run } = project();
  await capture();
  await capture("--check");
  const manifest = JSON.parse(read("out-s/recording.json"));
  const failed = { ...manifest.experiments[0], status: "failed", error: "it crashed" };
  write("out-s/recording.json", { ...manifest, experiments: [failed] });
  expect(await run("diff out-s new-s")).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining("failed: default: in the baseline, it crashed"),
  });

  write("out-s/recording.json", manifest);
  for (const side of ["out-s", "new-s"]) rmSync(join(cwd, side, "metrics.txt"));
  expect(await run("diff out-s new-s")).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining("metrics.txt was recorded, but is not in"),
  });
  expect((await run("accept")).exitCode).toBe(2);
});

test("an output that is an input is refused before any work", async () => {
  const files = { "prompts.jsonl": '{"prompt": "a"}\n', "server.yaml": "a: 1\n", "model/config.json": "{}" };
  const loads = { load: { "dataset-name": "custom", "dataset-path": "prompts.jsonl" } };
  const { capture, contents, run } = project({ loads, model: "model", flags: "--config=server.yaml" }, files);
  await capture();
  await capture("--check");
  const before = contents(".");
  const refused = await Promise.all([
    capture("--markdown s.yaml"),
    capture("--check --output out-s/recording.json"),
    capture("--check --junit new-s/metrics.txt"),
    capture("--output prompts.jsonl"),
    capture("--output server.yaml"),
    capture("--output model/config.json"),
    capture("--junit same --markdown ./same"),
    run("diff out-s new-s --markdown out-s/metrics.txt"),
  ]);
  for (const { exitCode, stderr } of refused) {
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining("choose another file")]);
  }
  expect(contents(".")).toEqual(before);
});

test("a skipped check leaves every file alone", async () => {
  const { run, contents } = machine({ files: earlierOutputs });
  expect((await run(`--check ${outputs}`)).exitCode).toBe(0);
  expect(contents(".")).toEqual(earlierOutputs);
});

test("a recording that measured nothing leaves every file alone, and a failed check its timings", async () => {
  const { cwd, capture, contents, write, read } = project({}, earlierOutputs);
  write("fake.json", { failToStart: true });
  expect((await capture(outputs)).exitCode).toBe(1);
  expect(contents(".")).toMatchObject(earlierOutputs);
  expect(existsSync(join(cwd, "out-s"))).toBe(false);

  write("fake.json", {});
  await capture();
  write("fake.json", { failToStart: true });
  expect((await capture(`--check ${outputs}`)).exitCode).toBe(1);
  expect([read("r.json"), read("m.md")]).toEqual(["earlier", expect.stringContaining("failed")]);
});

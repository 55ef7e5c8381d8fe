import { chmodSync, existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parseResult } from "@llmkit/results";
import { expect, test, vi } from "vitest";
import { machine } from "./machine.js";

test("the SGLang suite runs whole on the simulator, and writes the kit's files", async () => {
  const { cwd, run, read } = machine();
  const { exitCode, stdout, stderr } = await run("--simulate");
  expect([exitCode, stdout.split("\n").at(-2)]).toEqual([0, "10 of 10 experiments passed"]);
  expect(stderr).not.toContain("Warning");

  const random = (...sizes) => sizes.map((size) => `bench-random-c${size}`);
  const clients = {
    default: [
      "generate",
      "cache-experiment",
      ...random(1, 8, 32, 64),
      "bench-shared-prefix",
      "structured",
      "determinism",
      "metrics",
    ],
    "no-cuda-graph": random(1, 8),
    "no-radix-cache": ["bench-shared-prefix", "metrics"],
    "no-overlap": random(8),
    "small-pool": ["bench-long-output-c16", "metrics"],
    fp8: ["generate", ...random(1, 8, 32)],
    eagle3: ["generate", ...random(1, 8, 32), "metrics"],
    "eagle3-no-env": [],
    "idle-probe": ["ttft-idle"],
    deterministic: ["determinism", ...random(8)],
  };
  const expected = Object.entries(clients).flatMap(([name, own]) => [
    `server-${name}.log`,
    `result-${name}.json`,
    ...(own.length > 0 ? [`server-${name}.command.txt`] : []),
    ...own
      .flatMap((client) => [`${client}.txt`, ...(client.startsWith("bench") ? [`${client}.jsonl`] : [])])
      .map((file) => (name === "default" ? file : `${name}-${file}`)),
  ]);
  expect(readdirSync(join(cwd, "out-gb10")).sort()).toEqual(
    [...expected, "environment.json", "recording.json"].sort(),
  );
  expect((await run("--dry-run")).stdout).toContain(read("out-gb10/server-eagle3.command.txt"));
  expect(read("out-gb10/bench-random-c8.txt")).toMatch(
    /requests: +64 .*input tokens: +32768 .*generated tokens: +8192 /s,
  );
  expect(read("out-gb10/structured.txt").match(/"valid":true/g)).toHaveLength(4);

  const check = await run("--simulate --check --only no-radix-cache,eagle3-no-env idle-probe");
  expect([check.exitCode, check.stdout.split("\n").at(-2)]).toEqual([0, "7 of 7 files match"]);
}, 300_000);

test.each([
  [{}, "the sglang command is not on PATH"],
  [
    { sglang: true },
    "the gb10 profile needs an NVIDIA GPU with at least 100 GiB of memory, and nvidia-smi shows none",
  ],
  [
    { sglang: true, gpuMib: 23_034 },
    "the gb10 profile needs an NVIDIA GPU with at least 100 GiB of memory, and NVIDIA L4 has 22.5",
  ],
])("with %j a check is skipped, and recording fails", async (has, reason) => {
  const { cwd, run, read } = machine(has);
  expect(await run("--check --junit j.xml")).toMatchObject({ exitCode: 0, stdout: `skipped: ${reason}\n` });
  expect(read("j.xml")).toContain('skipped="10"');
  expect((await run("--check --strict")).exitCode).toBe(3);
  expect(await run("--only fp8")).toMatchObject({ exitCode: 1, stderr: `error: cannot record: ${reason}\n` });
  expect(existsSync(join(cwd, "new-gb10"))).toBe(false);
});

test("init, record, drift, diff and accept", async () => {
  const { run, read } = machine();
  expect((await run("init")).exitCode).toBe(0);
  const suite = "--suite capture.yaml --simulate";
  expect((await run(suite)).exitCode).toBe(0);

  const outputs = "--junit j.xml --markdown m.md --json";
  const check = await run(`${suite} --check ${outputs} -- --no-cache-prompt`);
  const { capture, cases } = parseResult(JSON.parse(check.stdout));
  expect([check.exitCode, capture.verdict, cases[0].source]).toEqual([1, "failed", "simulated"]);
  expect(read("j.xml")).toContain('message="drift: stable-system-prompt cached, id-at-end cached"');
  expect(read("m.md")).toContain("now:      stable-system-prompt cached = none");

  const diff = await run("diff out-capture new-capture");
  expect([diff.exitCode, diff.stdout.match(/^drift: .*/gm)]).toEqual([
    1,
    ["drift: cache-experiment.txt", "drift: server-default.command.txt", "drift: server-info.txt"],
  ]);
  expect((await run("accept")).exitCode).toBe(0);
  expect(read("out-capture/server-default.command.txt")).toContain("--no-cache-prompt");
  expect((await run("diff out-capture out-capture")).exitCode).toBe(0);
});

test("Ctrl-C stops the server, and --resume goes on", async () => {
  const suite = `engine: sglang\nmodel: m\nexperiments:\n- name: a\n- {name: b, flags: --b, clients: [generate]}`;
  const { cwd, launch, run, read } = machine({
    sglang: true,
    files: { "s.yaml": suite, "fake.json": '{"hang": true}' },
  });
  const running = launch("--suite s.yaml");
  await running.waitFor(/\[b\] generate/);
  running.child.kill("SIGINT");
  expect((await running.finished).exitCode).toBe(130);
  const [, port] = /--port (\d+) --b/.exec(read("starts.txt"));
  await expect(fetch(`http://127.0.0.1:${port}/health`)).rejects.toThrow();

  rmSync(join(cwd, "fake.json"));
  const { exitCode, stderr } = await run("--suite s.yaml --resume");
  expect([exitCode, stderr.split("\n")[0]]).toEqual([0, "[a] kept from the earlier run"]);
});

test.each([
  ["--only nope", 'unknown experiment "nope"; known: default,'],
  ["--suite bad.yaml", "bad.yaml:2: modle: unknown key"],
  ["--suite none.yaml", "none.yaml is neither a file nor a built-in suite"],
  ["--suite llama-server", "names no model, so give one (--model)"],
  ["--simulate --junit bad.yaml/j.xml", "(--junit)"],
  ["--simulate --check", "holds no recording to check against"],
  ["--simulate --base-url http://127.0.0.1:1", "a simulated run starts its own server (--base-url)"],
  ["--simulate --repeat 0", "--repeat must be a whole number"],
  ["--simulate --check --overwrite", "a check never replaces the baseline (--overwrite)"],
  ["diff a b", "no such folder"],
  ["diff a b --check", "unknown argument --check"],
  ["accept", "has no new recording to accept"],
  ["accept -- --x", "accept takes nothing after --"],
  ["init bad.yaml", "it exists"],
])("%s is bad usage", async (flags, message) => {
  const { exitCode, stderr } = await machine({ files: { "bad.yaml": "engine: vllm\nmodle: m" } }).run(flags);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(stderr.trimEnd().split("\n")).toHaveLength(1);
});

test("a model's download does not outlive kill -9", async () => {
  const python = `#!/bin/sh\ncase $2 in *snapshot_download*) echo $$ > pid; exec node -e "setTimeout(() => {}, 60000)";; esac\n`;
  const suite = "engine: sglang\ncommand: [./python]\nmodel: a/b\nprefetch: [a/b]\nexperiments: [{name: a}]";
  const { cwd, launch, read } = machine({ files: { python, "s.yaml": suite } });
  chmodSync(join(cwd, "python"), 0o755);
  const running = launch("--suite s.yaml");
  await vi.waitFor(() => expect(read("pid")).toMatch(/\d\n/), 30_000);
  running.child.kill("SIGKILL");
  await vi.waitFor(() => expect(existsSync(`/proc/${read("pid").trim()}/cwd`)).toBe(false), 30_000);
});

test("a GPU that is large enough is described in environment.json", async () => {
  const { run, read } = machine({ sglang: true, gpuMib: 23_034, env: { SGLANG_KIT_PROFILE: "l4" } });
  expect((await run("--only eagle3-no-env --port 0")).exitCode).toBe(0);
  expect(JSON.parse(read("out-l4/environment.json"))).toMatchObject({
    sglang: "1.0",
    driver: "580.1",
    gpu: "NVIDIA L4",
    compute_capability: "8.9",
    profile: "l4",
    gpu_memory_total_gib: 22.5,
    gpu_memory_free_gib_at_start: 2,
    models: ["Qwen/Qwen3-8B", "Tengyunw/qwen3_8b_eagle3"],
  });
});

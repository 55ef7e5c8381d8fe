import { chmodSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { openBackend } from "@llmkit/expert-compute";
import { formatResult } from "@llmkit/results";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { checkAnswers } from "./probes/known-answer.js";
import { runDoctor } from "./run.js";

/** Makes these shell scripts the only programs on the PATH. */
function onlyPrograms(scripts: Record<string, string>): void {
  const folder = scratchFolder(
    Object.fromEntries(Object.entries(scripts).map(([name, body]) => [name, `#!/bin/sh\n${body}\n`])),
  );
  for (const name of Object.keys(scripts)) chmodSync(join(folder, name), 0o755);
  vi.stubEnv("PATH", folder);
  onTestFinished(() => void vi.unstubAllEnvs());
}

test("the backends and engines really run, and leave nothing behind", async () => {
  const path = scratchFolder();
  const document = await runDoctor({
    only: ["portable", "wasm", "threads", "node", "flock", "usrbio"],
    path,
  });
  expect(Object.fromEntries(document.checks.map(({ name, status }) => [name, status]))).toEqual({
    native: "ok",
    portable: "ok",
    wasm: "ok",
    path: "ok",
    threads: "ok",
    node: "ok",
    flock: "ok",
    usrbio: "unavailable",
  });
  expect([document.error, document.warnings, readdirSync(path)]).toEqual([undefined, [], []]);
  expect(JSON.parse(formatResult(document)).checks).toEqual(document.checks);
});

test("a backend that computes wrongly does not pass", async () => {
  const backend = await openBackend({ backend: "wasm", computeThreads: 1 });
  onTestFinished(() => backend.close());
  expect(await checkAnswers(backend, ["fp32"])).toEqual(["simd128"]);
  const echo = { load: (source) => backend.load(source), run: async ([{ input }]) => ({ outputs: [input] }) };
  await expect(checkAnswers(echo, ["fp32"])).rejects.toThrow(/wrong/);
});

test("what is absent has a fix, and fails only if it is required", async () => {
  onlyPrograms({});
  const { checks, error } = await runDoctor({ only: ["gpu", "mpirun"] });
  expect(checks.map(({ name, status, fix }) => [name, status, fix])).toEqual([
    ["nvidia-smi", "unavailable", expect.stringContaining("install NVIDIA's driver")],
    ["cuda", "unavailable", expect.stringContaining("install NVIDIA's driver")],
    ["mpirun", "unavailable", expect.stringContaining("install Open MPI")],
  ]);
  expect(error).toBeUndefined();
  expect((await runDoctor({ only: ["srun"], require: ["mpirun"] })).error).toEqual({
    code: "checks-failed",
    message: "required but unavailable: mpirun",
  });
});

test("a program that fails, crashes or says nothing is broken, in its own words", async () => {
  onlyPrograms({
    "nvidia-smi": "echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18",
    "llama-server": "kill -ILL $$",
    mpirun: "echo hello",
    srun: "echo slurm 24.05.1",
  });
  const { checks, error } = await runDoctor({ only: ["nvidia-smi", "llama-server", "mpirun", "srun"] });
  expect(checks.map(({ status, detail }) => [status, detail])).toEqual([
    ["broken", expect.stringContaining("version mismatch")],
    ["broken", "llama-server ended with SIGILL"],
    ["broken", "it gave no version, but: hello"],
    ["ok", "slurm 24.05.1"],
  ]);
  expect(error?.message).toBe("broken: nvidia-smi, llama-server, mpirun");
});

test("an inference engine is asked for its version and its devices as its record says", async () => {
  onlyPrograms({
    "llama-server":
      'if [ "$1" = --version ]; then echo "version: 1 (abc)"; else echo "CUDA0: H100 (81559 MiB)"; fi',
    sglang: '[ "$1" = version ] && echo "sglang version: 0.5.1"',
    ollama: 'echo "Warning: client version is 0.24.0 at $OLLAMA_HOST"',
    vllm: 'echo "W1231 22:20:12.010000 python3.12/triton.py:53] no Triton"; echo "0.11.0 with stats off: $VLLM_NO_USAGE_STATS"',
  });
  const { checks } = await runDoctor({ only: ["vllm", "sglang", "llama-server", "ollama"] });
  expect(checks.map(({ name, detail }) => [name, detail])).toEqual([
    ["llama-server", "version: 1 (abc), on H100"],
    ["ollama", "0.24.0 at 127.0.0.1:0"],
    ["sglang", "sglang version: 0.5.1"],
    ["vllm", "0.11.0 with stats off: 1"],
  ]);
});

test("a program is tried with the hub switched off", async () => {
  onlyPrograms({ mpirun: 'echo "4.1, HF_HUB_OFFLINE=$HF_HUB_OFFLINE"' });
  vi.stubEnv("HF_HUB_OFFLINE", "0");
  const { checks } = await runDoctor({ only: ["mpirun"] });
  expect(checks[0].detail).toBe("4.1, HF_HUB_OFFLINE=1");
});

test("a program that hangs is given up on", async () => {
  onlyPrograms({ mpirun: "exec /bin/sleep 100" });
  expect((await runDoctor({ only: ["mpirun"], timeoutMs: 1500 })).checks).toMatchObject([
    { status: "broken", detail: "no answer in 1.5 s, the --timeout" },
  ]);
});

test.each([
  [{ only: ["gpus"] }, "only"],
  [{ require: ["constructor"] }, "require"],
  [{ only: ["node"], path: "no/such/folder" }, "path"],
  [{ timeoutMs: 0 }, "timeoutMs"],
])("%j is refused", async (options, option) => {
  await expect(runDoctor(options)).rejects.toMatchObject({ code: "invalid-option", option });
});

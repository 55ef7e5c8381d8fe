import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { launchServer } from "@llmkit/launcher";
import { expect, test } from "vitest";
import { llamaServer, moeModel, tinyModel } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import { planTuning } from "../src/index.js";
import { tuneLlama, vulkanWith } from "./llama.js";

const MIB = 2 ** 20;

/** llama-server logs from a thread, and on a busy machine it can die twice before the cause is written. */
async function untilLogged(options) {
  const workDir = scratchFolder();
  for (let tries = 1; ; tries++) {
    const result = await tuneLlama({ ...options, workDir });
    if (result.error?.code !== "crashed" || tries === 5) return result;
  }
}

test("the GGUF gives the sizes that llama-server logs", async () => {
  const plan = await planTuning({ engine: "llama-server", model: moeModel, maxTotalTokens: 512 });
  expect(plan).toMatchObject({
    experts: 128,
    moeLayers: 6,
    memory: { stepBytes: 24 * MIB, kvBytes: 0.75 * MIB },
  });
  expect((plan.memory.otherWeightBytes / MIB).toFixed(2)).toBe("6.51");
});

test("a dense GGUF, a cut one and a text file are named", async () => {
  const folder = scratchFolder({
    "cut.gguf": readFileSync(moeModel).subarray(0, 50 * MIB),
    "text.gguf": "hello",
  });
  await expect(tuneLlama({ model: tinyModel })).rejects.toMatchObject({ code: "dense-model" });
  await expect(tuneLlama({ model: join(folder, "cut.gguf") })).rejects.toThrow("it is cut short");
  await expect(tuneLlama({ model: join(folder, "text.gguf") })).rejects.toThrow("not a GGUF file");
});

test("on a CPU every count passes, the result says that no GPU was used, and its command serves", async () => {
  const { tuning, warnings, cases } = await tuneLlama({});
  expect([tuning.answer.recommended, cases[0].source, warnings.map(({ code }) => code)]).toEqual([
    { gpuExperts: 128, value: 0 },
    "measured",
    ["no-gpu"],
  ]);
  expect(tuning.trials.at(-1)).toMatchObject({ promptTokens: 64, figures: { poolTokens: 512 } });
  const server = await launchServer({
    command: ["sh", "-c", `exec ${tuning.answer.command.replace("8080", "{port}")}`],
  });
  expect((await server.stop()).forced).toBe(false);
});

test("a real failure under a limit on host memory stops the search, and moves no bound", async () => {
  const folder = scratchFolder({
    limited: `#!/bin/sh\nulimit -c 0; ulimit -v 3000000; exec ${llamaServer} "$@"`,
  });
  chmodSync(join(folder, "limited"), 0o755);
  const { error, tuning } = await untilLogged({
    program: join(folder, "limited"),
    maxTotalTokens: 8_000_000,
  });
  expect([error.code, tuning.answer, new Set(tuning.trials.map(({ step }) => step)).size]).toEqual([
    "host-oom",
    undefined,
    1,
  ]);
  expect(tuning.lines.join()).toMatch(/insufficient memory|failed to allocate/);
});

test("a real failure under a limit on a Vulkan device's memory moves the bound", async () => {
  const { error, tuning } = await untilLogged({ env: vulkanWith(4) });
  const decided = tuning.trials.filter(({ outcome }) => outcome !== "crashed");
  expect([error.code, decided.slice(-2).map(({ value, outcome }) => [value, outcome])]).toEqual([
    "nothing-fits",
    [
      [5, "gpu-oom"],
      [6, "gpu-oom"],
    ],
  ]);
  expect(decided[0].figures.freeAtStartBytes).toBe(4 * MIB);
});

test("a flag that it does not know stops the search", async () => {
  const { error, tuning } = await tuneLlama({ serverArgs: ["--no-such-flag"] });
  expect([error.code, tuning.lines]).toEqual(["bad-flag", [expect.stringContaining("--no-such-flag")]]);
});

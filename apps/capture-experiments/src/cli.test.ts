import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { machine } from "../test/machine.js";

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

test("--dry-run prints masked commands and writes nothing, and a subcommand has its own help", async () => {
  const { cwd, run } = machine();
  const { stdout } = await run("--dry-run --only default -- --api-key sk-1 --ratio 0.50");
  expect([stdout.split("\n")[1].split(" 0.7 ")[1], readdirSync(cwd)]).toEqual([
    "--api-key '***' --ratio 0.50",
    ["node"],
  ]);
  expect((await run("diff --help")).stdout).toMatch(/^capture-experiments diff <recorded> <now>/);
});

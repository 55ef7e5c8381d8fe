import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { fakeIn } from "../../../packages/tuner/test/fake.js";
import { start } from "../../../test/run.js";
import { scratchFolder } from "../../../test/scratch.js";

const bin = fileURLToPath(new URL("../dist/bin.js", import.meta.url));

function launch(flags, cwd = scratchFolder(), env = {}) {
  const running = start(process.execPath, [bin, ...flags.split(" ")], { cwd, env });
  onTestFinished(() => running.child.kill("SIGKILL"));
  return running;
}
const run = (flags, cwd) => launch(flags, cwd).finished;

test("--dry-run gives the estimate and the first command, and writes nothing", async () => {
  const { folder } = fakeIn(scratchFolder());
  const before = readdirSync(folder);
  const { exitCode, stdout } = await run(
    "--dry-run --model . --gpu l4 --no-disable-shared-experts-fusion -- --ratio 0.50",
    folder,
  );
  expect([exitCode, readdirSync(folder)]).toEqual([0, before]);
  expect(stdout).toMatch(
    /each step of --kt-num-gpu-experts: 768 MiB.*Estimated max_gpu_experts: 16.*expert-update --ratio 0.50\n$/s,
  );
});

test("the trials of the first release resume under the flag that it always passed", async () => {
  const cwd = scratchFolder();
  cpSync(new URL("../test/first-release", import.meta.url), join(cwd, "tuning"), { recursive: true });
  const { exitCode, stdout } = await run("--simulate --trust-remote-code", cwd);
  expect(exitCode).toBe(0);
  expect(stdout).toContain("max_gpu_experts: 30, simulated");
  expect(stdout).toContain("launches: 4, 4 of them in earlier runs");
});

test.each([
  ["--gpu h200", "--model is required"],
  ["--model ./none", "none"],
  ["--simulate --gpu-memory 24", "--gpu-memory must be a size from 1 to 4096 GiB, such as 24GiB"],
  ["--simulate --engine vllm --numa-nodes 1", "--numa-nodes applies only to ktransformers"],
  ["--simulate --engine llama-server --trust-remote-code", "applies only to ktransformers and vllm"],
  ["--simulate --output none/r.json/", "(--output)"],
  ["--simulate -- --port 1", "must not hold --port"],
])("%s is bad usage", async (flags, message) => {
  const { exitCode, stderr } = await run(flags);
  expect([exitCode, stderr.trimEnd().split("\n")]).toEqual([2, [expect.stringContaining(message)]]);
});

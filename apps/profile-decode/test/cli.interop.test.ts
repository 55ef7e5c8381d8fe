import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { llama8b } from "../../../packages/profiler/test/models.js";
import { start } from "../../../test/run.js";
import { scratchFolder } from "../../../test/scratch.js";

const binOf = (app) => fileURLToPath(new URL(`../../${app}/dist/bin.js`, import.meta.url));
const folder = () => scratchFolder({ "config.json": JSON.stringify(llama8b) });
const run = (flags, cwd = folder(), app = "profile-decode") =>
  start(process.execPath, [binOf(app), ...flags.split(" ")], { cwd }).finished;
const roofline = "--method roofline --model . --gpu h200 --max-context-length 16384";
const load = "--request-rate 50 --isl 3000 --osl 300 --ttft-ms 400";

test("a roofline profile, its plan, and commands that bench-serving takes", async () => {
  const cwd = folder();
  expect((await run(`${roofline} --sweep both`, cwd)).stdout).toMatch(
    /^estimated +100 +500 +1 +[\d.]+ +\d+$/m,
  );
  const { exitCode, stdout } = await run(`plan ${load} --itl-ms 20 --prefix-hit-rate 50%`, cwd);
  expect([exitCode, stdout]).toEqual([
    0,
    expect.stringMatching(/separate pools +\d+ \+ \d+.*co-located +\d+.*Dynamo 1.0's planner +\d+ \+ \d+/s),
  ]);
  const commands = stdout
    .match(/^bench-serving .*/gm)
    .map((line) => line.replace("bench-serving --base-url URL", "--dry-run"));
  for (const command of commands) expect((await run(command, cwd, "bench-serving")).exitCode).toBe(0);
  expect(commands).toHaveLength(2);

  const hopeless = await run(`plan ${load} --itl-ms 1`, cwd);
  expect([hopeless.exitCode, hopeless.stdout]).toEqual([1, expect.stringMatching(/co-located +unreachable/)]);
  expect(hopeless.stdout).not.toContain("Dynamo 1.0's planner");
  expect(
    (await run("plan --request-rate 1 --isl 50 --osl 9 --ttft-ms 999 --itl-ms 99 --strict", cwd)).exitCode,
  ).toBe(3);
});

test("a plan from unlike profiles has no co-located row, and shows each pool's hardware", async () => {
  const cwd = folder();
  await run(roofline, cwd);
  await run(`${roofline.replace("h200", "a100-80gb")} --weight-dtype int4 --sweep prefill`, cwd);
  const { stdout, stderr } = await run(`plan ${load} --itl-ms 20`, cwd);
  expect(stdout).toMatch(/prefill replica is 1 × a100-80gb, int4 weights.*decode replica is 1 × h200, bf16/s);
  expect(stdout).not.toContain("co-located");
  expect(stderr).toContain("the GPU is a100-80gb for prefill and h200 for decode");
});

test("a warning that a profile keeps makes both the sweep and the plan exit 3 under --strict", async () => {
  const cwd = scratchFolder({ "config.json": JSON.stringify({ ...llama8b, model_type: "new_family" }) });
  const swept = await run(`${roofline} --sweep both --strict`, cwd);
  const planned = await run(`plan ${load} --itl-ms 20 --strict`, cwd);
  expect([swept.exitCode, planned.exitCode]).toEqual([3, 3]);
  expect(planned.stderr).toContain("both sweeps warned of unknown-family");
});

test("a plan reads the newer decode profile, where a decode sweep followed a sweep of both", async () => {
  const cwd = folder();
  const plan = async () => JSON.parse((await run(`plan ${load} --itl-ms 20 --json`, cwd)).stdout);
  await run(`${roofline} --sweep both`, cwd);
  const before = await plan();
  await run(`${roofline} --gpu-bandwidth 2000`, cwd);
  const after = await plan();
  expect(after.sizing.best.itlMs).toBeGreaterThan(1.5 * before.sizing.best.itlMs);
  expect(after.warnings.map(({ code }) => code)).not.toContain("mixed-profile");
});

test("--simulate measures, and prints the result document", async () => {
  const { exitCode, stdout } = await run("--simulate --osl 500 --interpolation-granularity 2 --json");
  const { cases, profile } = JSON.parse(stdout);
  expect([exitCode, cases.length, cases[0].source, profile.files.length]).toEqual([0, 4, "simulated", 6]);
});

test.each([
  [`${roofline} --interpolation-granularity 1`, "--interpolation-granularity must be a whole number from 2"],
  [`${roofline} --max-context-length 600`, "a context of 600 tokens is too small"],
  [`${roofline} --max-kv-tokens 500`, "(--max-kv-tokens)"],
  ["plan --isl 5 --ttft-ms 9 --itl-ms 9", "--request-rate is required"],
  [`plan ${load} --itl-ms 20`, "has no decode profile"],
  [`plan ${load} --itl-ms 20 --prefix-hit-rate 50`, "--prefix-hit-rate must be a number from 0 to 1"],
])("%s is bad usage", async (flags, message) => {
  const { exitCode, stderr } = await run(flags);
  expect([exitCode, stderr.trimEnd().split("\n")]).toEqual([2, [expect.stringContaining(message)]]);
});

test.each([roofline, `plan ${load} --itl-ms 20`])(
  "%s refuses to write its result over the profile",
  async (flags) => {
    const cwd = scratchFolder({ "config.json": JSON.stringify(llama8b), "profile/profile.json": "{}" });
    const { exitCode, stderr } = await run(`${flags} --output profile/profile.json`, cwd);
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining("--output")]);
  },
);

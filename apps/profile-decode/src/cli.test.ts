import { readdirSync } from "node:fs";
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

test("--dry-run lists the points, and writes nothing", async () => {
  const cwd = folder();
  const { stdout } = await run(
    `${roofline} --max-kv-tokens 60000 --interpolation-granularity 2 --dry-run`,
    cwd,
  );
  expect([stdout, readdirSync(cwd)]).toEqual([
    expect.stringMatching(/decode +100 +500 +100 +60000 .*4 points, /s),
    ["config.json"],
  ]);
});

test("plan says which sweep is missing, and works once that sweep has run", async () => {
  const cwd = folder();
  const plan = () => run("plan --request-rate 5 --isl 3000 --osl 300 --ttft-ms 500 --itl-ms 40", cwd);
  expect((await plan()).stderr).toContain("profile with --sweep both, or name another folder (--work-dir)");

  await run(`${roofline} --interpolation-granularity 3`, cwd);
  const { exitCode, stderr } = await plan();
  expect(exitCode).toBe(2);
  expect(stderr).toMatch(/has no prefill profile.* --sweep both, or add this one with --sweep prefill\n$/);

  await run(`${roofline} --sweep prefill`, cwd);
  expect((await plan()).stdout).toMatch(/^co-located +\d+/m);
});

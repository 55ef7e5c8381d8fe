import { readdirSync } from "node:fs";
import { join } from "node:path";
import { loadResult } from "@llmkit/results";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { ending, endless, launch, quick, run } from "../test/command.js";

test("prints the original's line for writes and for reads, and saves the same figures", async () => {
  const folder = scratchFolder();
  const { exitCode, stdout } = await run(folder, ...quick, "--output", "r.json");
  const { metrics } = (await loadResult(join(folder, "r.json"))).cases[0];
  const line = (way) =>
    ["mean", "min", "p25", "p50", "p75", "max"]
      .map((name) => `${name} = ${metrics[`${way}_round_${name}_gib_per_s`].value.toFixed(2)}`)
      .join(", ");
  expect(stdout).toContain(`5 write rounds:\n${line("write")}\nGiB/s of 5 read rounds:\n${line("read")}\n`);
  expect(stdout).toMatch(/Test: 64 pages written.*Verified: 100% of the timed reads\nCorrupt pages: 0/s);
  expect([exitCode, readdirSync(folder)]).toEqual([0, ["r.json"]]);
});

test.each([
  ["--path mine", /exists.*\(--overwrite\)/],
  ["--path x --output x", /--output must not be the same/],
  ["--path mine --overwrite --layout files", /--path must be a folder/],
  ["--duration 5", /--duration applies only/],
  ["--path mine --overwrite --workload store", /--path must be a folder/],
])("%s exits 2, and names the flag", async (args, message) => {
  const result = await run(scratchFolder({ mine: "precious" }), ...args.split(" "));
  expect(ending(result)).toMatch(/^2 error: /);
  expect(ending(result)).toMatch(message);
});

test("--dry-run prints the plan and writes nothing", async () => {
  const folder = scratchFolder();
  const { stdout } = await run(folder, ...quick, "--dry-run");
  expect(stdout).toMatch(/rounds page=64KiB entries=4 numjobs=1 +4 MiB +4 MiB +150 MiB +writes 1.5 MiB/);
  expect(readdirSync(folder)).toEqual([]);
});

test("the page cache is declared, and is inconclusive under --strict", async () => {
  const { exitCode, stdout, stderr } = await run(scratchFolder(), ...quick, "--no-direct", "--strict");
  expect([exitCode, stdout.includes("page cache NOT bypassed")]).toEqual([3, true]);
  expect(stderr).toContain("the page cache was in use");
});

test.each(["slots", "files"])(
  "Ctrl-C keeps what was measured of %s, leaves no scratch and exits 130",
  async (layout) => {
    const folder = scratchFolder();
    const { child, finished, waitFor } = launch(folder, ...endless, "--layout", layout, "--output", "r.json");
    await waitFor(/reading and writing/);
    expect(readdirSync(folder)).toHaveLength(1);
    child.kill("SIGINT");
    expect((await finished).exitCode).toBe(130);
    const { cases, error } = await loadResult(join(folder, "r.json"));
    expect([error.code, cases[0].complete, readdirSync(folder)]).toEqual(["interrupted", false, ["r.json"]]);
  },
);

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { base, compare, files } from "./compare.js";

test.each([
  ["failing.json failing.json --strict", 0, /Verdict: same/],
  ["once.json once.json --strict", 0, /Verdict: same/],
  ["bom.json utf16.json", 0, /Verdict: same/],
  ["0123 base.json", 0, /base: 0123\n/],
  [
    "base.json noisy.json",
    3,
    /25% is not ruled out for tokens_per_s\.\nAbout \d+ repeats a side should settle it/,
  ],
  ["base.json jittery.json", 0, /at worst -\d.*A regression of 25% is ruled out/s],
  ["base.json jittery.json --strict", 3, /Verdict: cannot tell/],
  ["once.json halved.json", 3, /-49\.0%.*measure with --repeat 3 or more/s],
  ["once.json once-more.json --strict", 3, /measure with --repeat 3 or more/],
  ["base.json failing.json", 1, /0 in the base, 1 now: NEW FAILURES/],
  ["--tolerance 25% --metric tokens_per_s base.json slow.json", 0, /Verdict: same/],
  ["base.json hostile.json", 0, /a\?\[2Jb Verdict: better \(simulated\)\n/],
])("%s exits %i", async (line, exitCode, stdout) => {
  expect(await compare(line)).toMatchObject({ exitCode, stdout: expect.stringMatching(stdout) });
});

describe("bad input exits 2", () => {
  test.each([
    ["base.json cut.json", /cut\.json .*(cut off|truncated)/],
    ["base.json newer.json", /newer\.json .*llmkit-result\/2/],
    ["base.json none.json", /none\.json/],
    ["base.json other.json", /batchSize is absent against 2/],
    ["base.json slow.json --tolerance 0.05", /--tolerance must be a percentage/],
    ["base.json slow.json --output ./slow.json", /--output must not be .*slow\.json/],
  ])("%s", async (line, stderr) => {
    expect(await compare(line)).toEqual({ exitCode: 2, stdout: "", stderr: expect.stringMatching(stderr) });
  });
});

test("--output cannot replace a run in one of the folders", async () => {
  const cwd = scratchFolder({ "a/1.json": base, "b/1.json": base });
  expect((await compare("a b --output a/1.json", cwd)).exitCode).toBe(2);
  expect(readFileSync(join(cwd, "a/1.json"), "utf8")).toBe(base);
});

test("--json prints what --output saves", async () => {
  const cwd = scratchFolder(files);
  const { exitCode, stdout } = await compare("base.json slow.json --json --output saved.json", cwd);
  expect([exitCode, JSON.parse(stdout).comparison.verdict]).toEqual([1, "worse"]);
  expect(readFileSync(join(cwd, "saved.json"), "utf8")).toBe(stdout);
});

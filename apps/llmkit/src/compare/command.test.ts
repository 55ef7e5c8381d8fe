import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { caseWith, documentOf } from "../../../../test/documents.js";
import { scratchFolder } from "../../../../test/scratch.js";
import { llmkit } from "../../test/llmkit.js";

const run = (rates, { failed = 0, name = "batch=1", ...fields } = {}) =>
  JSON.stringify(
    documentOf(
      caseWith(
        { tokens_per_s: rates, failed_requests: rates.map((_, at) => (at === 0 ? failed : 0)) },
        { name, ...fields },
      ),
      { environment: { kernel: rates[0] < 90 ? "6.8" : "6.1" } },
    ),
  );
const base = run([100, 101, 99], { settings: { backend: "native" } });
const files = {
  "base.json": base,
  "slow.json": run([80, 81, 79], { settings: { backend: "wasm" } }),
  "fast.json": run([120, 121, 119]),
  "noisy.json": run([80, 100, 95]),
  "jittery.json": run([96, 100, 103]),
  "halved.json": run([25.5]),
  "once.json": run([50]),
  "once-more.json": run([51]),
  "failing.json": run([100, 101, 99], { failed: 1 }),
  "other.json": run([1, 2], { params: { batchSize: 2 } }),
  "hostile.json": run([100, 101, 99], { name: "a\u001b[2Jb\nVerdict: better" }),
  "bom.json": `\ufeff${base}`,
  "utf16.json": Buffer.from(`\ufeff${base}\r\n`, "utf16le"),
  "cut.json": base.slice(0, 200),
  "newer.json": base.replace("llmkit-result/1", "llmkit-result/2"),
  "0123": base,
};
const compare = (line, cwd = scratchFolder(files)) => llmkit(["compare", ...line.split(" ")], { cwd });

test("a regression shows its interval and what differs", async () => {
  expect(await compare("base.json slow.json")).toEqual({
    exitCode: 1,
    stderr: "",
    stdout: `base: base.json
new:  slow.json

demo batch=1 (simulated)
  metric         base    new  change          interval  repeats  verdict
  tokens_per_s  100.0  80.00  -20.0%  -22.1% to -17.9%        3  WORSE

Settings that differ:
  backend: native -> wasm
Environment that differs:
  kernel: 6.1 -> 6.8

Verdict: WORSE (1 worse; tolerance 5%, confidence 95%).
`,
  });
});

test.each([
  ["base.json fast.json", 0, /Verdict: better/],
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
    ["base.json slow.json --metric tokens", /--metric is tokens, which no case has; there are tokens_per_s/],
    ["base.json slow.json --output ./slow.json", /--output must not be .*slow\.json/],
  ])("%s", async (line, stderr) => {
    expect(await compare(line)).toEqual({ exitCode: 2, stdout: "", stderr: expect.stringMatching(stderr) });
  });
});

test("with --json, stderr says what is not checked", async () => {
  const { exitCode, stderr } = await compare("once.json halved.json --json");
  expect([exitCode, stderr]).toEqual([3, expect.stringMatching(/Not checked: .*\n.*--repeat 3/)]);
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

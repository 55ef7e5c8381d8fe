// One run for each exit code. test/compare.interop.test.ts has the rest.
import { expect, test } from "vitest";
import { compare } from "../../test/compare.js";

test("an improvement exits 0", async () => {
  expect(await compare("base.json fast.json")).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/Verdict: better/),
  });
});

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

test("a mistyped metric exits 2, and the error names the flag", async () => {
  expect(await compare("base.json slow.json --metric tokens")).toEqual({
    exitCode: 2,
    stdout: "",
    stderr: expect.stringMatching(/--metric is tokens, which no case has; there are tokens_per_s/),
  });
});

test("with --json, stderr says what is not checked", async () => {
  const { exitCode, stderr } = await compare("once.json halved.json --json");
  expect([exitCode, stderr]).toEqual([3, expect.stringMatching(/Not checked: .*\n.*--repeat 3/)]);
});

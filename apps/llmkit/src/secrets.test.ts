// test/secrets.interop.test.ts plants secrets in every tool. These are the checks that need no server.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { documentWith } from "../../../test/documents.js";
import { scratchFolder } from "../../../test/scratch.js";
import { llmkit } from "../test/llmkit.js";

test("a password that would be read as a host and a path is refused, and not shown", async () => {
  const url = "http://me:planted@localhost/planted@127.0.0.1:1";
  const { exitCode, stderr } = await llmkit(["bench-serving", "--base-url", url, "--dry-run"]);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining("write it as %2F")]);
  expect(stderr).not.toContain("planted");
});

test("a key in an old result is neither shown nor saved by compare", async () => {
  const resultWith = (apiKey, kernel) =>
    JSON.stringify({
      ...documentWith({ time_ms: [1, 2] }, { settings: { apiKey } }),
      environment: { kernel },
    });
  const cwd = scratchFolder({
    "a.json": resultWith("plantedone", "6.1"),
    "b.json": resultWith("plantedtwo", "6.8"),
  });
  const { stdout, stderr } = await llmkit(
    ["compare", "a.json", "b.json", "--all", "--output", "verdict.json"],
    { cwd },
  );
  expect(stdout).toContain("kernel: 6.1 -> 6.8");
  expect(stdout + stderr + readFileSync(join(cwd, "verdict.json"), "utf8")).not.toContain("planted");
});

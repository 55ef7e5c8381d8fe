import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { documentWith } from "../../../../test/documents.js";
import { scratchFolder } from "../../../../test/scratch.js";
import { llmkit } from "../../test/llmkit.js";

const whole = JSON.stringify(documentWith({ time_ms: [1, 2] }));
const files = { "a.json": whole, "cut.json": whole.slice(0, 99) };

test.each([
  ["r.HTML", "<!doctype html>"],
  ["r.md", "# llmkit report"],
  ["r.csv", "file,tool,"],
])("%s gets its format", async (name, start) => {
  const cwd = scratchFolder(files);
  expect((await llmkit(["report", "a.json", "-o", name], { cwd })).exitCode).toBe(0);
  const text = readFileSync(join(cwd, name), "utf8");
  expect([text.startsWith(start), text.includes(cwd)]).toEqual([true, false]);
});

test.each([
  ["report . -o r.html", "cut.json is truncated"],
  ["report a.json -o r.pdf", "--output must end in .html, .md or .csv"],
  ["report a.json -o a.json --format csv", "also named by the argument"],
  ["merge .", "cut.json is truncated"],
  ["doctor --only gpus", "--only must be among"],
])("%s is bad usage, and changes no file", async (line, words) => {
  const cwd = scratchFolder(files);
  expect(await llmkit(line.split(" "), { cwd })).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining(words),
  });
  expect([readdirSync(cwd), readFileSync(join(cwd, "a.json"), "utf8")]).toEqual([Object.keys(files), whole]);
});

test("--skip-unreadable says in the report what it left out", async () => {
  const { exitCode, stdout } = await llmkit(["report", ".", "--skip-unreadable"], {
    cwd: scratchFolder(files),
  });
  expect([exitCode, stdout]).toEqual([
    0,
    expect.stringMatching(/1 file could not be read.*cut\.json: it is truncated/s),
  ]);
});

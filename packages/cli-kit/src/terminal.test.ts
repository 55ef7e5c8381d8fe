import { rmSync } from "node:fs";
import { join } from "node:path";
import { createResult } from "@llmkit/results";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { openSink } from "./results-sink.js";
import { formatNumber } from "./table.js";
import { Terminal } from "./terminal.js";

function capture({ isTTY = false, now } = {}) {
  const text = { out: "", err: "" };
  const stream = (name) => ({
    isTTY,
    write(chunk) {
      text[name] += chunk;
    },
  });
  return { text, terminal: new Terminal(stream("out"), stream("err"), undefined, now) };
}

test("a log gets sparse progress lines", () => {
  let clock = 0;
  const { text, terminal } = capture({ now: () => clock });
  for (let done = 0; done <= 1000; done++, clock += 8) terminal.progress("a", done, 1000);
  expect(text.out).toBe("");
  expect(text.err.trimEnd().split("\n")).toEqual([
    "a: 125/1000, about 7 s left",
    "a: 375/1000, about 5 s left",
    "a: 625/1000, about 3 s left",
    "a: 875/1000, about 1 s left",
  ]);
});

test("a log shows the expected time before anything has ended", () => {
  let clock = 0;
  const { text, terminal } = capture({ now: () => clock });
  for (; clock <= 1000; clock += 100) terminal.progress("replies", clock / 10_000, 100);
  terminal.progress("points", 0, 36, 9_000_000);
  expect(text.err).toBe("replies: 0/100, about 17 min left\npoints: 0/36, about 2.5 h left\n");
});

test("a terminal gets a bar with the time left", () => {
  const { text, terminal } = capture({ isTTY: true });
  terminal.progress("a", 0, 10, 5000);
  terminal.settle();
  expect(text.err).toMatch(/\[.*\] a: 0\/10, about 5 s left/);
});

test("a status line replaces itself on a terminal, and is logged only when it changes", () => {
  const log = capture();
  const screen = capture({ isTTY: true });
  for (const { terminal } of [log, screen]) {
    for (const line of ["one", "one", "two"]) terminal.status(line);
    terminal.note("end");
  }
  expect(log.text.err).toBe("one\ntwo\nend\n");
  expect(screen.text.err).toBe("\rone\x1b[K\rone\x1b[K\rtwo\x1b[K\nend\n");
});

test("foreign text cannot drive the terminal or forge a line", () => {
  const { text, terminal } = capture();
  terminal.note("a\x1b[2Jb\nerror: c");
  expect(text.err).toBe("a?[2Jb error: c\n");
});

test("small figures keep two digits, and undefined ones are not 0", () => {
  expect([1234.567, 0.00691, 0, undefined].map((value) => formatNumber(value))).toEqual([
    "1234.57",
    "0.0069",
    "0.00",
    "n/a",
  ]);
});

test("a result that cannot be saved at the end goes to stdout", async () => {
  const { text, terminal } = capture();
  const folder = scratchFolder();
  const sink = await openSink(
    { terminal, common: { output: join(folder, "r.json") }, flags: {} },
    { showCase: () => [] },
  );
  rmSync(folder, { recursive: true });
  const document = await createResult({ tool: "test" });
  expect(await sink.finish(document)).toBe(1);
  expect(JSON.parse(text.out)).toEqual(document);
});

import { expect, test } from "vitest";
import { diffOf, table } from "../../test/harness.js";
import { formatReport } from "../index.js";

const hostile = ']]><b>&"x"</b> ``` \x00\x1b[31m | [a](b)';
const report = () =>
  diffOf(
    { "server-a.command.txt": "x", "a-bench-random-c1.txt": table() },
    { "server-a.command.txt": hostile, "a-bench-random-c1.txt": table({ ttft: 40 }) },
  );

test("JUnit has a case for the run and for each file", async () => {
  const xml = formatReport(await report(), "junit");
  expect(xml).toContain('<testsuite name="a" tests="3" failures="1" errors="0"');
  expect(xml).toMatch(/name="server-a.command.txt">\s*<failure message="drift: command"/);
  expect([xml.includes("\0"), xml.includes("\x1b"), xml.includes("]]><b>")]).toEqual([false, false, false]);
});

test("JUnit never passes a run that was cut off or skipped", async () => {
  const passed = await diffOf({ "metrics.txt": "a 1" }, { "metrics.txt": "a 1" });
  expect(formatReport({ ...passed, verdict: "interrupted" }, "junit")).toContain('failures="0" errors="1"');
  expect(formatReport({ ...passed, verdict: "skipped", reason: "no GPU" }, "junit")).toContain('skipped="1"');
});

test("Markdown keeps a server's text inside a fence that it cannot close", async () => {
  const text = formatReport(await report(), "markdown");
  const [before, inside, after] = text.split(/^````(?:text)?$/m);
  expect([inside.includes("<b>"), /<b>|\]\(/.test(before + after)]).toEqual([true, false]);
  expect(before).toContain("## capture-experiments: failed\n\n1 of 2 files match.");
  expect(after).toContain("| ` a-bench-random-c1.txt ` | ` ttft_p50_ms ` | 50.00 | 40.00 | -20.0% |");
});

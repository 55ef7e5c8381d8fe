import { expect, test } from "vitest";
import { findExamples, matchesOutput } from "./readme-examples.js";

const block = (info, text) => `\`\`\`${info}\n${text}\n\`\`\`\n`;

test("finds the blocks that run, each with the output right after it", () => {
  const markdown = [
    block("js", "console.log(`a`)"),
    block("text", "a"),
    block("sh manual", "needs-a-gpu"),
    block("text", "not checked"),
    block("sh", "true"),
    "A sentence.\n",
    block("text", "a diagram"),
    "1. In a list:\n\n   ```sh\n   date\n   ```\n\n   ```text varies\n   26\n   ```\n",
    block("json", "{}"),
  ].join("\n");
  const expected = [
    { language: "js", code: "console.log(`a`)\n", line: 1, output: { text: "a\n", varies: false } },
    { language: "sh", code: "true\n", line: 17 },
    { language: "sh", code: "date\n", line: 29, output: { text: "26\n", varies: true } },
  ];
  expect(findExamples(markdown)).toEqual(expected);
  expect(findExamples(markdown.replaceAll("\n", "\r\n"))).toEqual(expected);
});

test.each(["sh manul", "text manual", "js varies", "bash", "ts"])("refuses the fence %s", (info) => {
  expect(() => findExamples(`# Title\n${block(info, "x")}`)).toThrow(/^line 2: /);
});

test.each([
  ["a 1\n", "a 1\n", false, true],
  ["a 1\n", "a 2\n", false, false],
  ["a 1\nb\n", "a 1\n", false, false],
  ["a\nb\nc\nd\n", "a\n…\nd\n", false, true],
  ["a\nb\nc\n", "…c…b…", false, false],
  ["x a\n", "a…", false, false],
  ["aba", "ab…ba", false, false],
  ["  p50   1,234.5 ms -3%\n", "p50 9 ms +0.4%\n", true, true],
  ["p50 NaN ms\n", "p50 9 ms\n", true, false],
  ["9 worse\n", "9 same\n", true, false],
])("%j against %j, varying %s: %s", (printed, text, varies, matches) => {
  expect(matchesOutput(printed, { text, varies })).toBe(matches);
});

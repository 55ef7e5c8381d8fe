import { expect, test } from "vitest";
import { diffOf, jsonLines } from "../../test/harness.js";

const verdictOf = async (file, recorded, now) =>
  (await diffOf({ [file]: recorded }, { [file]: now })).verdict;

test.each([
  ["passed", "s --admin-token abcdef", "s --admin-token '***'"],
  ["passed", "s --url 'redis://me:***@h'", "s --url 'redis://***@h'"],
  ["passed", "s '--mem-***-static' 0.7", "s --mem-fraction-static 0.7"],
  ["passed", "s --header 'Authorization: Bearer ***'", "s --header 'Authorization: ***'"],
  ["failed", "s --api-key '***'", "s --api-key '***' --new"],
  ["failed", "s --url 'redis://***@a'", "s --url 'redis://***@b'"],
  ["failed", `s --config '{"token":"***"}'`, `s --config '{"token":"***","new":"1"}'`],
  ["failed", "s '--mem-***-static' 0.7", "s --mem-fraction-static 0.8"],
])("%s: the command %s against %s", async (verdict, one, other) => {
  const file = "server-default.command.txt";
  expect([await verdictOf(file, one, other), await verdictOf(file, other, one)]).toEqual([verdict, verdict]);
});

test("a mask in a log hides one word, and no other error", async () => {
  const file = "server-default.log";
  const masked = "ValueError: ***\n";
  expect(await verdictOf(file, masked, "ValueError: postgres\n")).toBe("passed");
  expect(await verdictOf(file, masked, "ValueError: out of memory\n")).toBe("failed");
  expect(await verdictOf(file, masked, `${masked}ValueError: postgres\n`)).toBe("failed");
});

test("asterisks that a model wrote are no mask", async () => {
  const output = (text, tokens) => jsonLines({ prompt: "p", text, tokens });
  const recorded = output("postgres", ["postgres"]);
  expect(await verdictOf("greedy.txt", recorded, output("***", ["***"]))).toBe("failed");
  expect(await verdictOf("greedy.txt", recorded, output("***", []))).toBe("passed");
});

import fc from "fast-check";
import { test } from "vitest";
import { ReplyFault } from "../src/wire/failure.js";
import { event, recordOf } from "./harness.js";
import { chunked, read, stream } from "./sample-response.js";

test("fuzzed replies give figures that make sense, or a named fault", () => {
  const original = chunked(stream);
  const fragments = [
    "\n",
    "\r",
    "data:",
    "event: error\n",
    "{",
    "}",
    '"',
    "null",
    "[]",
    "-1",
    "1e999",
    '"usage":',
    "\xff",
    "[DONE]",
  ];
  const edits = fc.array(fc.tuple(fc.nat(original.length), fc.nat(6), fc.constantFrom("", ...fragments)), {
    minLength: 1,
    maxLength: 4,
  });
  const mutate = (text, changes) =>
    changes.reduce((rest, [at, cut, added]) => rest.slice(0, at) + added + rest.slice(at + cut), text);
  const keys = [
    "choices",
    "delta",
    "content",
    "text",
    "usage",
    "completion_tokens",
    "meta_info",
    "finish_reason",
    "timings",
    "stop",
    "error",
    "role",
    "0",
  ];
  const shapes = fc.array(fc.object({ key: fc.constantFrom(...keys), maxDepth: 3 }), {
    minLength: 1,
    maxLength: 4,
  });
  const survives = (action) => {
    try {
      return action();
    } catch (error) {
      return error instanceof ReplyFault;
    }
  };
  const sensible = (text) => {
    const {
      outputTokens,
      eventTokens = [],
      tpotMs = 0,
    } = recordOf(text.split(/(?<=\n)/).map((line, i) => [i + 1, line]));
    return outputTokens !== 0 && eventTokens.every((count) => count >= 0) && tpotMs >= 0 && tpotMs < Infinity;
  };
  const runs = { seed: 1, numRuns: 10_000 };
  fc.assert(
    fc.property(edits, (changes) => survives(() => read([mutate(original, changes)]).events > 0)),
    runs,
  );
  fc.assert(
    fc.property(edits, (changes) => survives(() => sensible(mutate(stream, changes)))),
    runs,
  );
  fc.assert(
    fc.property(shapes, (events) => survives(() => sensible(events.map(event).join("") + event("[DONE]")))),
    runs,
  );
});

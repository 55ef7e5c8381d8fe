import { expect, test } from "vitest";
import { event, recordOf } from "../../test/harness.js";
import { EventPatterns } from "./event-patterns.js";
import { Reply } from "./reply.js";

const delta = (fields) => event({ choices: [{ delta: fields }] });
const thinking = (text) => ({ content: [{ type: "thinking", thinking: [{ type: "text", text }] }] });

test.each([
  [thinking("a"), ""],
  [{ role: "assistant", ...thinking("a") }, ""],
  [{ content: [{ type: "thinking", thinking: "a" }] }, ""],
  [{ content: [{ type: "reasoning", summary: [{ type: "summary_text", text: "a" }] }] }, ""],
  [{ content: "", reasoning_details: [{ type: "reasoning.text", text: "a" }] }, ""],
  [{ thinking_blocks: [{ type: "thinking", thinking: "a" }] }, ""],
  [{ function_call: { arguments: "a" } }, ""],
  [{ refusal: "a" }, ""],
  [{ content: [{ type: "text", text: "a" }] }, "a"],
  [{ content: { type: "text", text: "a" } }, "a"],
])("%j is a token", (fields, text) => {
  const tokens = Array.from({ length: 16 }, (_, i) => [100 + 20 * i, delta(fields)]);
  const ending = event({ choices: [], usage: { completion_tokens: 17 } }) + event("[DONE]");
  const record = recordOf([...tokens, [420, delta({ content: "." }) + ending]]);
  expect(record).toMatchObject({ ttftMs: 100, tpotMs: 20, text: `${text.repeat(16)}.` });
});

test("parts with nothing in them are no tokens, also once their shape is known", () => {
  const deltas = [
    { content: [] },
    thinking(""),
    thinking("a"),
    thinking("b"),
    thinking(""),
    thinking("c"),
    { content: [null] },
  ];
  const reply = new Reply(false, new EventPatterns());
  for (const [at, fields] of deltas.entries()) reply.push(delta(fields), at);
  expect(reply.facts.times).toEqual([2, 3, 5]);
});

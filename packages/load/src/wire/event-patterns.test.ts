import fc from "fast-check";
import { expect, test } from "vitest";
import { event } from "../../test/harness.js";
import { EventPatterns } from "./event-patterns.js";
import { Reply } from "./reply.js";

const formats = {
  completions: ({ text, finish }) => ({ id: "a", choices: [{ text, finish_reason: finish }], usage: null }),
  chat: ({ text, other, count, finish }) => ({
    choices: [{ delta: { content: text, reasoning_content: other }, finish_reason: finish }],
    usage: { prompt_tokens: 5, completion_tokens: count },
  }),
  sglang: ({ text, count, finish }) => ({
    text,
    output_ids: Array(count).fill(7),
    meta_info: { prompt_tokens: 5, completion_tokens: count, finish_reason: finish && { type: finish } },
  }),
  llama: ({ text, count, finish }) => ({
    content: text,
    tokens: [count],
    stop: Boolean(finish),
    tokens_predicted: count,
  }),
};

function read(events, shapes) {
  const reply = new Reply(false, shapes);
  try {
    for (const [i, data] of [...events, "[DONE]"].entries()) reply.push(event(data), i + 1);
    reply.finish();
    return reply.facts;
  } catch (error) {
    return error.failure;
  }
}

test.each(Object.keys(formats))("recognising %s events gives what parsing them gives", (name) => {
  const text = fc.constantFrom("a", "", " ", '"', "\\", '","completion_tokens":9,"x":"', "[1]", null);
  const finish = fc.oneof({ weight: 12, arbitrary: fc.constant(null) }, fc.constantFrom("stop", "abort", ""));
  const steps = fc.array(fc.record({ text, other: text, finish, added: fc.nat(2) }), {
    minLength: 4,
    maxLength: 20,
  });
  fc.assert(
    fc.property(steps, (list) => {
      let count = 0;
      const events = list.map((step) => {
        count += step.added;
        return formats[name]({ ...step, count });
      });
      const shapes = new EventPatterns();
      for (let pass = 0; pass < 2; pass++) expect(read(events, shapes)).toEqual(read(events));
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test("a pattern yields the count, and matches nothing of another kind", () => {
  const shapes = new EventPatterns();
  shapes.learn('{"t": "a", "n": 1, "end": null}', "n");
  const others = [
    '{"t": "", "n": 2, "end": null}',
    '{"t": "b", "n": 2, "end": "stop"}',
    '{"t": "b", "n": 2, "end": null',
  ];
  expect(shapes.recognize('{"t": "b\\"c", "n": 42, "end": null}')).toBe(42);
  expect(others.map((data) => shapes.recognize(data))).toEqual([undefined, undefined, undefined]);
});

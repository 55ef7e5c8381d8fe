// A running token count slows vLLM, so it is asked for only where events cannot be counted in its place.
import { expect, test } from "vitest";
import { recordedVllm } from "../../../test/recorded.js";
import { event, gateway, run } from "./harness.js";

const speculating = recordedVllm("metrics-before.txt");
const plain = speculating.replace(/^.*spec_decode.*\n/gm, "");

/** Four tokens, of which the first and the last have no text, as when a model repeats its end token. */
const reply = [
  event({ choices: [{ text: "" }] }),
  event({ choices: [{ text: "a" }] }),
  event({ choices: [{ text: "b" }] }),
  event({ choices: [{ text: "", finish_reason: "length" }] }),
  event({ choices: [], usage: { prompt_tokens: 40, completion_tokens: 4 } }),
  event("[DONE]"),
].join("");

async function measure(metrics, options = {}) {
  const pages = { "/metrics": metrics, "/v1/models": recordedVllm("models.json"), "/v1/completions": reply };
  const server = await gateway(({ path }) => (pages[path] ? { text: pages[path] } : { status: 404 }));
  const { records } = await run(server.url, { randomOutputLen: 4, ...options });
  const { body } = server.requests.findLast((request) => request.body?.stream);
  return { records, streamOptions: body.stream_options };
}

test("a vLLM that does not speculate is not asked, and its events without text count as tokens", async () => {
  const { records, streamOptions } = await measure(plain);
  expect(streamOptions).toEqual({ include_usage: true });
  expect(records.map(({ eventTokens }) => eventTokens)).toEqual(Array(10).fill([1, 1, 1, 1]));
});

test.each([
  ["it speculates", speculating, {}],
  ["it has no metrics to say whether it does", undefined, {}],
  ["the user wants it", plain, { extraRequestBody: { stream_options: { continuous_usage_stats: true } } }],
])("vLLM is asked when %s", async (_, metrics, options) => {
  const { streamOptions } = await measure(metrics, options);
  expect(streamOptions).toEqual({ include_usage: true, continuous_usage_stats: true });
});

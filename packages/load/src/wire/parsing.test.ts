import { describe, expect, test } from "vitest";
import { event, recordOf } from "../../test/harness.js";
import { bytesOf, chunked, read, stream, token } from "../../test/sample-response.js";
import { serverMessage } from "./failure.js";

const expected = { text: "a € b  c😀", events: 3, promptTokens: 7, outputTokens: 3, ended: true };

test.each([
  ["chunked", chunked(stream)],
  ["CRLF line ends", chunked(stream.replaceAll("\n", "\r\n"))],
  ["CR line ends", chunked(stream.replaceAll("\n", "\r"))],
  ["no blank lines or spaces", chunked(stream.replaceAll("\n\n", "\n").replaceAll("data: ", "data:"))],
  ["events over several lines", chunked(stream.replaceAll('{"choices"', '{\ndata: "choices"'))],
  ["a byte-order mark, and no last line end", chunked(`\ufeff${stream.trim()}`)],
  [
    "a length, after 100 Continue",
    bytesOf(
      `HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\ncontent-length: ${Buffer.byteLength(stream)}\r\n\r\n${stream}`,
    ),
  ],
  ["HTTP/1.0", bytesOf(`HTTP/1.0 200 OK\r\n\r\n${stream}`)],
])("a reply with %s reads the same when cut at every byte", (_, response) => {
  for (let at = 0; at <= response.length; at++)
    expect(read([response.slice(0, at), response.slice(at)])).toEqual(expected);
  expect(read([...response])).toEqual(expected);
});

test.each([
  ["a stream without its end", token("a"), "cut"],
  ["half an event", `${token("a")}data: {"cho`, "cut"],
  ["an event that is not JSON", "data: oops\n\n", "malformed"],
  ["an error event", `${token("a")}event: error\ndata: overloaded\n\n`, "error-event"],
  ["llama-server's error field", 'error: {"message":"too long"}\n\n', "error-event"],
  ["a bare error line", `${token("a")}{"error":{"message":"no"}}\n\n${event("[DONE]")}`, "error-event"],
  [
    "an aborted request",
    event({ text: "a", meta_info: { finish_reason: { type: "abort" } } }),
    "error-event",
  ],
  ["an error as the whole body", '{"error":{"message":"no"}}', "error-event"],
  [
    "usage without tokens",
    event({ choices: [], usage: { completion_tokens: 128 } }) + event("[DONE]"),
    "no-tokens",
  ],
  ["a web page", "<html>Sign in</html>", "no-tokens"],
  ["a line over 16 MiB", `data: ${"x".repeat(2 ** 24)}`, "malformed"],
  ["an event of endless lines", "data: [\n".repeat(300), "malformed"],
])("%s fails", (_, text, cause) => {
  expect(() => recordOf([[1, text]])).toThrow(
    expect.objectContaining({ failure: expect.objectContaining({ cause }) }),
  );
});

test("what is not HTTP, or has endless headers, is refused at once", () => {
  expect(() => read(["SSH-2.0"])).toThrow('starts with "SSH-2.0"');
  expect(() => read([`HTTP/1.1 200 OK\r\n${"a: b\r\n".repeat(20_000)}`])).toThrow("over 64 KiB");
});

describe("native routes", () => {
  test.each([
    ["cumulative", ["a", "ab", "ab", "abc"]],
    ["incremental", ["a", "b", "", "c"]],
  ])("SGLang's %s text, where one token has none", (_, texts) => {
    const events = texts.map((text, i) => [
      10 * (i + 1),
      event({ text, meta_info: { prompt_tokens: 9, cached_tokens: 4, completion_tokens: i + 1 } }),
    ]);
    const record = recordOf([...events, [50, event("[DONE]")]]);
    expect(record).toMatchObject({
      text: "abc",
      inputTokens: 9,
      cachedTokens: 4,
      outputTokens: 4,
      tpotMs: 10,
    });
  });

  test("llama-server's last event adds counts, and no token", () => {
    const part = (content, tokens_predicted, more) =>
      event({ content, stop: false, tokens_predicted, tokens_evaluated: 9, ...more });
    const last = part("", 2, { stop: true, stop_type: "limit", timings: { cache_n: 4, prompt_n: 5 } });
    const record = recordOf([
      [10, part("a", 1)],
      [20, part("b", 2)],
      [90, last],
    ]);
    expect(record).toMatchObject({
      inputTokens: 9,
      cachedTokens: 4,
      outputTokens: 2,
      e2eMs: 20,
      finishReason: "length",
    });
  });
});

test.each([
  ['{"error":{"message":"a b"}}', "a b"],
  ['{"object":"error","message":"a b"}', "a b"],
  ['{"detail":[{"msg":"x"}]}', '[{"msg":"x"}]'],
  ["<html><h1>a</h1>\n<p>b</p></html>", "a b"],
])("the server's words in %s", (body, words) => {
  expect(serverMessage(body)).toBe(words);
});

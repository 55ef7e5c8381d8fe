import { expect, test } from "vitest";
import { readCustomRow } from "../workloads/custom.js";
import { withNonce } from "../workloads/nonce.js";
import { encodeRequest, nextTurnPrompt, type RequestStyle } from "./request.js";

const style: RequestStyle = {
  route: "chat",
  path: "/v1/chat/completions",
  query: "",
  headers: {},
  stream: true,
  temperature: 0,
  ignoreEos: true,
  extraBody: {},
  omit: [],
};

test("a batch row's tools are sent with each of its turns", () => {
  const offered = { tools: [{ type: "function", function: { name: "search" } }], tool_choice: "none" };
  const messages = ["one", "two"].map((content) => ({ role: "user", content }));
  const row = { value: { custom_id: "1", body: { messages, ...offered } } };
  const [opening, next] = readCustomRow(row, { numTurns: 2, outputLen: 4 });
  const first = withNonce(opening.prompt, "nonce", 0);
  const second = nextTurnPrompt("chat", first, "a reply", next.prompt);

  for (const prompt of [first, second]) {
    const [, body] = encodeRequest(style, prompt, 4, "id").bytes.toString().split("\r\n\r\n");
    expect(JSON.parse(body)).toMatchObject(offered);
  }
});

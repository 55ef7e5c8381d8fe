import { expect, test } from "vitest";
import { gateway, run } from "../../test/harness.js";
import { parseTarget } from "./target.js";

const inheritedApiKey = "inherited-key";
const bearer = `Bearer ${inheritedApiKey}`;
const keysSeenBy = ({ requests }) => new Set(requests.map(({ authorization }) => authorization));

test("a key that the user gave goes with every request, and the inherited one with none", async () => {
  const server = await gateway(() => ({ status: 401 }));
  await run(server.url, { apiKey: "given-key", inheritedApiKey });
  expect(keysSeenBy(server)).toEqual(new Set(["Bearer given-key"]));
});

test.each([
  ["http://127.8.0.1", true],
  ["http://localhost", true],
  ["http://[::1]", true],
  ["http://0.0.0.0", true],
  ["https://llm.example", true],
  ["http://llm.example", false],
  ["llm.example:8000", false],
  ["http://10.0.0.7", false],
  ["http://127.0.0.1.example", false],
  ["http://localhost.example", false],
  ["http://user:password@127.0.0.1", false],
])("%s may have an inherited key: %s", async (baseUrl, mayHave) => {
  const sent = [];
  await parseTarget({ baseUrl, inheritedApiKey }).credentials.send(async ({ authorization }) => {
    sent.push(authorization);
    return { status: 401 };
  });
  expect(sent.map((authorization) => authorization === bearer)).toEqual(mayHave ? [false, true] : [false]);
});

import { expect, test } from "vitest";
import { bareServer, oneToken, run, simulator } from "../../test/harness.js";

test.each([
  [{ apiKey: "wrong-key" }, "apiKey", "HTTP 401"],
  [{ apiKey: "right-key", model: "other" }, "model", "the server lists simulated"],
])("with %j the probe fails, and nothing more is sent", async (options, option, words) => {
  const server = await simulator({ apiKey: "right-key" });
  const { document, values } = await run(server.url, { ...options, numPrompts: 1000 });
  expect(document.error).toMatchObject({
    code: "probe-failed",
    option,
    message: expect.stringContaining(words),
  });
  expect(values).toEqual({ completed: 0, failed_requests: 1 });
  expect(server.stats().requests).toBeLessThan(5);
});

test("an abort keeps what was measured, and fails no request", async () => {
  const stop = new AbortController();
  const onProgress = ({ done }) => done > 3 && stop.abort();
  const { document, values } = await run((await simulator()).url, {
    numPrompts: 100_000,
    signal: stop.signal,
    onProgress,
  });
  expect([document.error.code, document.cases[0].complete, values.failed_requests]).toEqual([
    "interrupted",
    false,
    0,
  ]);
  expect(values.completed).toBeGreaterThan(3);
});

test("no credential reaches the result or a record, even when the server quotes it", async () => {
  let seen = 0;
  const { url } = await bareServer("/v1/completions", (_, response, { headers }) =>
    seen++ === 0
      ? response.end(oneToken)
      : response.writeHead(403).end(`${headers.authorization} and ${headers["x-api-key"]} expired`),
  );
  const extraRequestBody = { api_key: "hush-body" };
  const ran = await run(url, {
    apiKey: "hush-bearer",
    headers: { "x-api-key": "hush-header" },
    extraRequestBody,
  });
  expect(ran.document.cases[0].failures[0].messages).toEqual(["HTTP 403: Bearer *** and *** expired"]);
  const inUrl = await run(url.replace("//", "//user:hush-password@"));
  expect(JSON.stringify([ran, inUrl])).not.toMatch(/hush|dXNlcj/);
});

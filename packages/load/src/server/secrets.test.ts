import { expect, test } from "vitest";
import { echoOf, failures, query, secretOptions } from "../../test/echoed-secrets.js";
import { event, gateway, oneToken, run } from "../../test/harness.js";
import { openClient } from "../index.js";
import { serverMessage } from "../wire/failure.js";

test("no secret is kept from a reply's text or the server's settings, and the rest stays", async () => {
  const server = await gateway((request) => {
    if (!request.authorization) return { status: 401 };
    const info = { api_keys: ["hush-own"], echo: `${echoOf(request)} hush-own`, max_total_tokens: 7 };
    if (request.path === "/server_info") return { text: JSON.stringify(info) };
    return { text: event({ choices: [{ text: echoOf(request) }] }) + oneToken };
  });
  const ran = await run(server.url + query, { ...secretOptions, backend: "sglang-oai", keepText: true });
  expect(JSON.stringify(ran)).not.toContain("hush");
  expect(ran.document.environment.server.info.max_total_tokens).toBe(7);
  expect(ran.document.cases[0].settings).toMatchObject({
    url: `${server.url}/v1/completions?api-version=2024-10-21&key=***&code=***`,
    extraRequestBody: { accessToken: "***", top_p: 0.5 },
  });
});

test("a header's value that is also one of our words leaves the workload's name alone", async () => {
  const server = await gateway(() => ({ text: oneToken }));
  const { document } = await run(server.url, { headers: { "x-route": "random" } });
  expect(document.cases[0].params.dataset).toBe("random");
});

test("the client masks a request's extra body in its failure", async () => {
  const server = await gateway((request) => failures.status(`bad ${request.body?.accessToken}`));
  const client = await openClient({ baseUrl: server.url });
  const reply = await client.send({ prompt: "a", maxTokens: 1, extraBody: { accessToken: "hush-token" } });
  expect(reply.failure.message).toBe("HTTP 400: bad ***");
});

test("a long message is not cut inside a secret, whose start no masker would know", () => {
  for (let length = 3980; length < 4000; length++) {
    const words = serverMessage(`${"x".repeat(length)} hush-0123456789`);
    expect(words.replace("hush-0123456789", "")).not.toContain("h");
  }
});

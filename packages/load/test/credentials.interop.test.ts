import dns from "node:dns";
import { readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { selfSignedFiles } from "../../../test/certificate.js";
import { openClient } from "../src/index.js";
import { gateway, oneToken, run, simulator } from "./harness.js";

const inheritedApiKey = "inherited-key";
const bearer = `Bearer ${inheritedApiKey}`;
const keysSeenBy = ({ requests }) => new Set(requests.map(({ authorization }) => authorization));

test("an inherited key never reaches a server that does not ask for one", async () => {
  const server = await gateway(() => ({ text: oneToken }));
  const { values } = await run(server.url, { inheritedApiKey, backend: "sglang-oai", flushCache: true });
  const client = await openClient({ baseUrl: server.url, inheritedApiKey });
  await client.send({ prompt: "a", maxTokens: 1 });
  await client.get("/metrics");

  expect(values.completed).toBe(10);
  expect(keysSeenBy(server)).toEqual(new Set([undefined]));
});

test.each([401, 403])(
  "an inherited key is sent after a %d, also when only generation asks",
  async (status) => {
    const server = await gateway(({ path, authorization }) => {
      if (path !== "/v1/completions") return { status: 404 };
      return authorization === bearer ? { text: oneToken } : { status };
    });
    const { values, document } = await run(server.url, { inheritedApiKey });
    expect(values).toMatchObject({ completed: 10, failed_requests: 0 });
    expect(document.cases[0].params.ignoreEos).toBe(true);

    const client = await openClient({ baseUrl: server.url, inheritedApiKey });
    const replies = await Promise.all([1, 2].map(() => client.send({ prompt: "a", maxTokens: 1 })));
    expect(replies.map(({ text }) => text)).toEqual(["a", "a"]);
  },
);

test("a server that asks everywhere gets the key for its models, its tokenizer and its flush", async () => {
  const { url } = await simulator({ apiKey: inheritedApiKey, model: "m" });
  const { document } = await run(url, { inheritedApiKey, flushCache: true });
  expect(document.error).toBeUndefined();
  expect(document.cases[0].settings).toMatchObject({ model: "m", tokenizer: "server" });
});

test("a redirect is not followed, so it takes no key to another server", async () => {
  const other = await gateway(() => ({ text: oneToken }));
  const server = await gateway(({ path }) => ({ status: 307, headers: { location: other.url + path } }));
  const { document } = await run(server.url, { apiKey: "given-key" });
  expect(document.error.message).toContain(`moved to ${other.url}`);
  expect(other.requests).toEqual([]);
});

test("beyond loopback the key needs HTTPS, and the error says how to send it anyway", async () => {
  // The name stands for another machine, but leads to this test's own servers.
  const { lookup } = dns;
  const spy = vi.spyOn(dns, "lookup").mockImplementation((_, ...rest) => lookup("127.0.0.1", ...rest));
  onTestFinished(() => spy.mockRestore());

  const plain = await gateway(() => ({ status: 401 }));
  const baseUrl = plain.url.replace("127.0.0.1", "gpu.test");
  await expect(openClient({ baseUrl, inheritedApiKey })).rejects.toMatchObject({
    option: "apiKey",
    message: expect.stringContaining("not sent over plain HTTP"),
  });
  expect(keysSeenBy(plain)).toEqual(new Set([undefined]));

  const { tlsCert, tlsKey } = selfSignedFiles();
  const tls = { cert: readFileSync(tlsCert, "utf8"), key: readFileSync(tlsKey, "utf8") };
  const { port } = await simulator({ tls, apiKey: inheritedApiKey, model: "m" });
  const client = await openClient({ baseUrl: `https://gpu.test:${port}`, insecure: true, inheritedApiKey });
  expect(client.server.models).toEqual(["m"]);
});

test("an inherited key that was never sent is not checked, and masks no word", async () => {
  const { url } = await simulator({ model: "simulated" });
  for (const key of ["simulated", "two\nlines"]) {
    const { document } = await run(url, { inheritedApiKey: key, numPrompts: 1 });
    expect(document.cases[0].settings.model).toBe("simulated");
  }
});

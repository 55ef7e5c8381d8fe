import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { selfSignedFiles } from "../../../test/certificate.js";
import { bareServer, oneToken, run, simulator } from "./harness.js";

test.each([
  [{ kind: "http-error", status: 429, message: "slow down" }, "http-4xx", "HTTP 429: slow down"],
  [{ kind: "http-error", status: 503, message: "drained" }, "http-5xx", "HTTP 503: drained"],
  [{ kind: "cut-stream", afterTokens: 2 }, "cut", "in mid-reply"],
  [{ kind: "cut-stream", afterTokens: 2, clean: true }, "cut", "neither a finish reason nor [DONE]"],
  [{ kind: "stall", afterTokens: 2 }, "stall", "no further token within 1.5 s"],
  [{ kind: "no-reply" }, "stall", "no token within 1.5 s"],
])("%j fails its requests alone", async (fault, cause, words) => {
  // Keep-alives must not hide a stall.
  const faults = [
    { ...fault, skip: 1, every: 5 },
    { kind: "keep-alive", intervalMs: 100 },
  ];
  const { values, document } = await run((await simulator({ faults })).url, { timeoutMs: 1500 });
  expect(values).toMatchObject({ completed: 8, failed_requests: 2, output_tokens: 96 });
  expect(document.cases[0].failures).toMatchObject([
    { cause, count: 2, messages: [expect.stringContaining(words)] },
  ]);
});

test("an absent server and a wrong path are named", async () => {
  const server = await bareServer("/elsewhere", () => {});
  expect((await run(server.url)).document.error).toMatchObject({ code: "probe-failed", option: "baseUrl" });
  server.kill();
  expect((await run(server.url)).document.error.message).toBe(
    `cannot reach ${server.url}: connection refused`,
  );
});

test("a server that dies leaves what was measured", async () => {
  let seen = 0;
  const server = await bareServer("/v1/completions", (_, response) =>
    ++seen > 6 ? server.kill() : response.end(oneToken),
  );
  const { document, values } = await run(server.url, {
    maxConcurrency: 1,
    numPrompts: undefined,
    durationMs: 60_000,
  });
  expect([document.error.code, document.cases[0].complete, values.completed]).toEqual([
    "server-lost",
    false,
    5,
  ]);
  expect(document.cases[0].failures.map(({ cause }) => cause)).toEqual(["refused", "cut"]);
});

test("HTTPS works, and an unknown certificate is refused unless allowed", async () => {
  const { tlsCert, tlsKey } = selfSignedFiles();
  const [cert, key] = [tlsCert, tlsKey].map((file) => readFileSync(file, "utf8"));
  const { port } = await simulator({ tls: { key, cert } });
  expect((await run(`https://localhost:${port}`)).document.error).toMatchObject({
    code: "server-unreachable",
    option: "insecure",
  });
  expect((await run(`https://localhost:${port}`, { insecure: true })).values.output_tokens).toBe(120);
  expect((await run(`https://127.0.0.1:${(await simulator()).port}`)).document.error.message).toContain(
    "try http://",
  );
});

test("ping events do not hide a stall", async () => {
  const { url } = await bareServer("/v1/completions", (_, response) => {
    const timer = setInterval(() => response.write('event: ping\ndata: {"type":"ping"}\n\n'), 50);
    response.on("close", () => clearInterval(timer));
  });
  expect((await run(url, { timeoutMs: 500 })).document.error).toMatchObject({
    code: "probe-failed",
    option: "timeoutMs",
  });
});

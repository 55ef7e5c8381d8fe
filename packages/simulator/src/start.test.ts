import { generateKeyPairSync, sign, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { get } from "node:https";
import { expect, it } from "vitest";
import { COMPLETIONS, post, postJson, readLog, scratchFile, serve } from "../test/client.js";
import { type SimulatorOptions, startSimulator } from "./index.js";

/** The least X.509 that TLS accepts, so that the tests need neither openssl nor a committed key. */
function selfSigned(): { key: string; cert: string } {
  const der = (tag: number, ...parts: Buffer[]) => {
    const body = Buffer.concat(parts);
    return Buffer.from([tag, ...(body.length < 128 ? [] : [0x81]), body.length, ...body]);
  };
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const algorithm = der(0x30, der(6, Buffer.from([43, 101, 112])));
  const name = der(
    0x30,
    der(0x31, der(0x30, der(6, Buffer.from([85, 4, 3])), der(12, Buffer.from("localhost")))),
  );
  const validity = der(0x30, ...["200101000000Z", "491231000000Z"].map((time) => der(23, Buffer.from(time))));
  const spki = publicKey.export({ type: "spki", format: "der" });
  const body = der(0x30, der(2, Buffer.from([1])), algorithm, name, validity, name, spki);
  const cert = der(0x30, body, algorithm, der(3, Buffer.from([0]), sign(null, body, privateKey)));
  return {
    key: String(privateKey.export({ type: "pkcs8", format: "pem" })),
    cert: String(new X509Certificate(cert)),
  };
}

it("serves HTTPS", async () => {
  const tls = selfSigned();
  const { url } = await serve({ tls });
  const [response] = await once(get(`${url}/health`, { ca: tls.cert, servername: "localhost" }), "response");
  expect(response.resume().statusCode).toBe(200);
});

it("logs each request, without its key", async () => {
  const logFile = scratchFile("log.jsonl");
  writeFileSync(logFile, "from an earlier run\n");
  const server = await serve({ logFile, tokensPerChunk: 2, apiKey: "secret" });
  const headers = { "x-request-id": "mine", authorization: "Bearer secret" };
  const reply = await post(server, COMPLETIONS, { prompt: "a b", max_tokens: 5, stream: true }, { headers });
  const text = await reply.text();
  await server.close();
  const [record] = readLog(logFile);
  expect(record).toEqual({
    id: text.match(/"id":"(\w+)"/)?.[1],
    requestId: "mine",
    route: COMPLETIONS,
    receivedAtMs: expect.any(Number),
    tokenAtMs: Array(5).fill(expect.any(Number)),
    promptTokens: 2,
    cachedTokens: 0,
    outputTokens: 5,
    status: 200,
  });
  expect(new Set(record.tokenAtMs).size).toBe(3);
});

it("counts open streams, and lets go of those whose client leaves", async () => {
  const server = await serve({ ttftMs: 3_600_000 });
  const open = () => post(server, COMPLETIONS, { prompt: "a", stream: true });
  const replies = await Promise.all(Array.from({ length: 200 }, open));
  expect(server.stats()).toEqual({ requests: 200, active: 200, peakActive: 200 });
  expect((await post(server, "/flush_cache", {})).status).toBe(400);
  await Promise.all(replies.map(({ body }) => body?.cancel()));
  await expect.poll(server.stats, { timeout: 20_000 }).toEqual({ requests: 200, active: 0, peakActive: 200 });
});

it("starts only if the weights and the pool fit", async () => {
  const memory = { gpuMemoryBytes: 24 * 2 ** 30, weightsBytes: 16 * 2 ** 30, kvBytesPerToken: 2 ** 17 };
  expect((await serve({ ...memory, kvTokens: 65_536 })).port).toBeGreaterThan(0);
  await expect(startSimulator({ ...memory, kvTokens: 65_537 })).rejects.toMatchObject({
    code: "out-of-memory",
    option: "kvTokens",
    message: expect.stringContaining("CUDA out of memory. Tried to allocate 8.00 GiB"),
  });
});

it("leaves the log alone when its port is taken", async () => {
  const logFile = scratchFile("log.jsonl");
  writeFileSync(logFile, "kept");
  await expect(startSimulator({ port: (await serve()).port, logFile })).rejects.toMatchObject({
    code: "port-in-use",
  });
  expect(readFileSync(logFile, "utf8")).toBe("kept");
});

it("names a log that it cannot open", async () => {
  await expect(startSimulator({ logFile: scratchFile("missing/log") })).rejects.toMatchObject({
    code: "log-failed",
  });
});

it.runIf(existsSync("/dev/full"))("reports on closing that the disk was full", async () => {
  const server = await startSimulator({ logFile: "/dev/full" });
  await postJson(server, COMPLETIONS, { prompt: "a", max_tokens: 1 });
  await expect(server.close()).rejects.toMatchObject({ code: "log-failed" });
});

it.each([
  [{ ttftMs: Number.NaN }, "ttftMs must be a number from 0 to 86400000, got NaN"],
  [{ ttft: 1 }, "ttft is not an option"],
  [{ timing: "batching", tpotMs: 1 }, "tpotMs applies to fixed timing"],
  [{ host: "http://localhost" }, "no scheme or port"],
  [{ apiKey: "two words" }, /without spaces$/],
  [{ tls: { key: "no", cert: "no" } }, "tls must be a PEM key"],
  [{ kvTokens: 2 ** 30 }, "raise the block size"],
  [{ faults: [{ kind: "slow" }] }, "entry 1: kind must be one of role-first"],
  [{ faults: [{ kind: "stall", ms: 1 }] }, "it takes every, skip, afterTokens, forMs"],
  [{ faults: [{ kind: "http-error", status: 200 }] }, "status must be a whole number from 400 to 599"],
])("refuses %j", async (options, message) => {
  const started = startSimulator(options as SimulatorOptions);
  await expect(started).rejects.toThrow(message);
  await expect(started).rejects.toMatchObject({ code: "invalid-option" });
});

import { expect, test } from "vitest";
import { fakeServer } from "../../test/fake-server.js";
import { listening, small, speakHttp1 } from "../../test/listening.js";
import { createExpertClient, runExpertBenchmark } from "../index.js";

test("closing a client ends its calls", async () => {
  const { port } = await listening((socket) => socket.once("data", () => setTimeout(client.close, 20)));
  const client = createExpertClient({ host: "127.0.0.1", port, timeoutMs: 600_000 });
  await expect(client.describe()).rejects.toThrow("the client is closed");
});

test("a port that speaks HTTP/1 is named as not gRPC", async () => {
  const { port } = await listening(speakHttp1);
  await expect(runExpertBenchmark({ ...small, port })).rejects.toMatchObject({
    code: "connection-failed",
    message: expect.stringContaining("no gRPC reply"),
  });
});

test("an abort before the first reply leaves no result", async () => {
  const stop = new AbortController();
  const { port } = await fakeServer((input, count) => (count > 5 ? new Promise(() => stop.abort()) : input));
  await expect(runExpertBenchmark({ ...small, port, signal: stop.signal })).rejects.toThrow("aborted");
});

test("a closed client stays closed", async () => {
  const client = createExpertClient({ port: (await fakeServer((input) => input)).port });
  client.close();
  await expect(client.forward({ dtype: "fp32", shape: [0], data: Buffer.of() })).rejects.toThrow("closed");
});

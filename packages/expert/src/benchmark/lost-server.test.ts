import { connect, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { fakeServer } from "../../test/fake-server.js";
import { createExpertClient, runExpertBenchmark, startExpertServer } from "../index.js";

const small = {
  mode: "client",
  host: "127.0.0.1",
  hiddenSize: 8,
  intermediateSize: 8,
  batchSize: 2,
  numRequests: 200,
};

async function listening(accept) {
  const sockets = [];
  const server = createServer((socket) => {
    sockets.push(socket.on("error", () => {}));
    accept(socket);
  });
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  const cut = () => sockets.map((socket) => socket.destroy());
  onTestFinished(() => void [server.close(), cut()]);
  return { port: server.address().port, cut };
}

async function expertServer(options) {
  const server = await startExpertServer({ ...small, port: 0, ...options });
  onTestFinished(server.close);
  return (socket) => socket.pipe(connect(server.port, "127.0.0.1").on("error", () => {})).pipe(socket);
}

const speakHttp1 = (socket) => socket.resume().end("HTTP/1.1 502 Bad Gateway\r\ncontent-length: 0\r\n\r\n");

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

test.each([
  ["answers in HTTP/1", async () => speakHttp1, "no gRPC reply"],
  ["hangs up", async () => (socket) => socket.destroy(), "no gRPC reply"],
  ["leads to other weights", () => expertServer({ seed: 2 }), "another server"],
])(
  "a forwarder that %s from mid-run on ends the run, with no false verdict",
  async (_, makeLater, message) => {
    let accept = await expertServer();
    const later = await makeLater();
    const { port, cut } = await listening((socket) => accept(socket));
    const onProgress = ({ done }) => {
      if (done !== 20) return;
      accept = later;
      cut();
    };
    const { cases, error } = await runExpertBenchmark({ ...small, port, repeat: 3, onProgress });
    expect(error).toMatchObject({ code: "server-lost", message: expect.stringContaining(message) });
    expect([cases[0].complete, cases[0].repeats.length, cases[0].metrics.wrong_answers.value]).toEqual([
      false,
      1,
      0,
    ]);
    expect(cases[0].metrics.failed_requests.value).toBeLessThan(30);
  },
);

test("requests that time out together, while others are answered, do not lose the server", async () => {
  const { port } = await fakeServer((input, count) =>
    count > 5 && count <= 9 ? new Promise(() => {}) : input,
  );
  const { cases, error } = await runExpertBenchmark({ ...small, port, numRequests: 12, timeoutMs: 1500 });
  expect([error, cases[0].metrics.failed_requests.value, cases[0].complete]).toEqual([undefined, 4, true]);
});

test("an abort before the first reply leaves no result", async () => {
  const stop = new AbortController();
  const { port } = await fakeServer((input, count) => (count > 5 ? new Promise(() => stop.abort()) : input));
  await expect(runExpertBenchmark({ ...small, port, signal: stop.signal })).rejects.toThrow("aborted");
});

test("a separate server's warnings, and a load too short for its lanes, reach the result", async () => {
  const { port } = await listening(await expertServer({ computeThreads: 1000 }));
  const { cases, warnings } = await runExpertBenchmark({ ...small, port, numRequests: 10, numThreads: 256 });
  expect(warnings.map(({ code }) => code)).toEqual(
    expect.arrayContaining(["oversubscribed", "low-concurrency"]),
  );
  expect(cases[0].metrics.peak_concurrency.value).toBe(10);
});

test("a closed client stays closed", async () => {
  const client = createExpertClient({ port: (await fakeServer((input) => input)).port });
  client.close();
  await expect(client.forward({ dtype: "fp32", shape: [0], data: Buffer.of() })).rejects.toThrow("closed");
});

// Servers that fail in the middle of a run. These tests wait for timeouts and for hundreds of requests.

import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { runExpertBenchmark, startExpertServer } from "../src/index.js";
import { fakeServer } from "./fake-server.js";
import { listening, small, speakHttp1 } from "./listening.js";

async function expertServer(options) {
  const server = await startExpertServer({ ...small, port: 0, ...options });
  onTestFinished(server.close);
  return (socket) => socket.pipe(connect(server.port, "127.0.0.1").on("error", () => {})).pipe(socket);
}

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

test("a separate server's warnings, and a load too short for its lanes, reach the result", async () => {
  const { port } = await listening(await expertServer({ computeThreads: 1000 }));
  const { cases, warnings } = await runExpertBenchmark({ ...small, port, numRequests: 10, numThreads: 256 });
  expect(warnings.map(({ code }) => code)).toEqual(
    expect.arrayContaining(["oversubscribed", "low-concurrency"]),
  );
  expect(cases[0].metrics.peak_concurrency.value).toBe(10);
});

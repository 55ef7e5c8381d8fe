import { expect, test } from "vitest";
import { failureOf, fake, launched, occupy } from "./fake.js";

const OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1 GiB.";
const MALLOC = "device 0: cudaMalloc failed: out of memory";
const CRASH = "Scheduler hit an exception: Traceback (most recent call last):";

// These servers neither exit nor listen, and the deadline is 30 minutes: only the line can end the start.
test.each([
  ["gpu-oom", OOM],
  ["gpu-busy", "RuntimeError: The memory capacity is unbalanced."],
  ["host-oom", "ValueError: Not enough host memory available for the cache"],
  ["bad-flag", "serve: error: unrecognized arguments: --fast"],
  ["port-in-use", "OSError: [Errno 98] Address already in use"],
])("a fatal line ends the start as %s, though the server hangs", async (code, line) => {
  const error = await failureOf(fake({ steps: ["starting", line, "waiting"], health: [], onTerm: [] }));
  expect([error.code, error.lines]).toEqual([code, [line]]);
  expect(error.message).toContain(line);
});

test("a crash with no known cause quotes the exception, even if the front end is healthy", async () => {
  const steps = [CRASH, "ValueError: the context is too long", "Received sigquit from a child process."];
  expect(await failureOf(fake({ steps }))).toMatchObject({
    code: "unknown",
    message: "the server crashed before it was ready: ValueError: the context is too long",
    lines: steps,
  });
});

test("a failed allocation that is retried, however late, does not end the start", async () => {
  const steps = [
    MALLOC,
    { sleepMs: 1500 },
    "retrying without pipeline parallelism",
    "to avoid out of memory",
  ];
  const server = await launched(fake({ steps }));
  expect((await fetch(`${server.baseUrl}/health`)).status).toBe(200);
  expect(server.signal.aborted).toBe(false);
});

test.each([
  ["says so", []],
  ["exits in silence", [{ exit: 1 }]],
])("a port taken during the load is named, and not waited for, when the server %s", async (_, ending) => {
  const first = await launched(fake());
  await first.stop();
  const { port } = first;
  const steps = ["loading", { sleepMs: 1000 }, ...ending];
  const onLine = (line) => line === "loading" && occupy(port);
  const error = await failureOf(fake({ steps }, { port, onLine, releaseTimeoutMs: 600_000 }));
  expect(error.code).toBe("port-in-use");
});

test("the cause of a broken connection is known once stop returns", async () => {
  const server = await launched(fake({ onWork: [MALLOC, { exit: 3 }] }));
  await expect(fetch(`${server.baseUrl}/work`)).rejects.toThrow();
  expect((await server.stop()).exitCode).toBe(3);
  expect(server.signal.reason.code).toBe("gpu-oom");
});

test("what a server logs as it is stopped is no failure", async () => {
  const server = await launched(fake({ onTerm: ["SIGQUIT received.", { sleepMs: 1200 }, { exit: 1 }] }));
  expect(await server.stop()).toEqual({ exitCode: 1, signal: null, forced: false });
  expect(server.signal.aborted).toBe(false);
});

import { expect, test } from "vitest";
import { failureOf, fake, launched } from "../test/fake.js";

const OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1 GiB.";
const MALLOC = "device 0: cudaMalloc failed: out of memory";
const CRASH = "Scheduler hit an exception: Traceback (most recent call last):";

test("a crash takes its name from the traceback that follows", async () => {
  const error = await failureOf(fake({ steps: [CRASH, "  File x", { sleepMs: 50 }, OOM], health: [] }));
  expect([error.code, error.lines]).toEqual(["gpu-oom", [OOM]]);
});

test.each([
  [[{ exit: 0 }], "unknown", "the server exited with code 0 before it was ready, and logged nothing"],
  [["oops", { kill: "SIGUSR2" }], "unknown", "the server was killed by SIGUSR2 before it was ready: oops"],
  [[MALLOC, "bye", { exit: 1 }], "gpu-oom", `the server ran out of GPU memory: ${MALLOC}`],
  [["ModuleNotFoundError: No module named 'sglang'", { exit: 1 }], "engine-missing", "'sglang'"],
])("an exit after %j is %s", async (steps, code, message) => {
  expect(await failureOf(fake({ steps, health: [] }))).toMatchObject({
    code,
    message: expect.stringContaining(message),
  });
});

test("a fatal line while serving fails a request with the cause, and leaves the stop to the caller", async () => {
  const server = await launched(fake({ onWork: [OOM] }));
  await expect(fetch(`${server.baseUrl}/work`, { signal: server.signal })).rejects.toMatchObject({
    code: "gpu-oom",
    lines: [OOM],
  });
  expect((await fetch(`${server.baseUrl}/health`)).status).toBe(200);
});

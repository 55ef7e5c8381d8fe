import { expect, test } from "vitest";
import { against, valuesOf } from "./expert-runs.js";
import { fakeServer } from "./fake-server.js";

test("a server that hangs ends the run after three timeouts", async () => {
  const { port } = await fakeServer((input, count) => (count > 8 ? new Promise(() => {}) : input));
  const document = await against(port, { timeoutMs: 1500, numThreads: 3 });
  expect(document.error).toMatchObject({ code: "server-lost", message: expect.stringContaining("no reply") });
  expect(valuesOf(document.cases[0]).completed).toBe(3);
});

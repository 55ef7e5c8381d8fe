import { expect, test, vi } from "vitest";
import { fake, isRunning, launched } from "../test/fake.js";
import { launchServer } from "./index.js";
import { isPortFree } from "./port.js";

const patiently = { timeout: 30_000, interval: 50 };

test("SIGTERM ends a server and frees its port, once", async () => {
  const server = await launched(fake());
  const exit = await server.stop();
  expect(exit).toEqual({ exitCode: null, signal: "SIGTERM", forced: false });
  expect([isRunning(server.pid), await isPortFree("127.0.0.1", server.port)]).toEqual([false, true]);
  expect(await server.stop()).toBe(exit);
});

test("an abort before, during or after the start stops the server, with the signal's reason", async () => {
  const reason = new Error("enough");
  await expect(launchServer(fake({}, { signal: AbortSignal.abort(reason) }))).rejects.toBe(reason);

  const during = new AbortController();
  let pid = 0;
  const onLine = (line) => {
    pid = Number(line);
    during.abort(reason);
  };
  const starting = fake({ steps: [{ shell: "echo $PPID" }], health: [] }, { signal: during.signal, onLine });
  await expect(launchServer(starting)).rejects.toBe(reason);
  expect([pid > 0, isRunning(pid)]).toEqual([true, false]);

  const after = new AbortController();
  const server = await launched(fake({}, { signal: after.signal }));
  after.abort(reason);
  expect(server.signal.reason).toBe(reason);
  await vi.waitFor(() => expect(isRunning(server.pid)).toBe(false), patiently);
});

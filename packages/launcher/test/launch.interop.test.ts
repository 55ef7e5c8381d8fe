import { statSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { succeed } from "../../../test/run.js";
import { scratchFolder } from "../../../test/scratch.js";
import { launchServer } from "../src/index.js";
import { fake, launched } from "./fake.js";

afterEach(() => vi.unstubAllEnvs());

test("servers started together get different ports, and cannot be given the same", async () => {
  const servers = await Promise.all([launched(fake()), launched(fake())]);
  const { port } = servers[0];
  expect(port).not.toBe(servers[1].port);
  await servers[0].stop();
  const both = await Promise.allSettled([launched(fake({}, { port })), launched(fake({}, { port }))]);
  expect(both.map((each) => each.reason?.option ?? each.value.port).sort()).toEqual([port, "port"]);
});

test("gets past 503 and a request that hangs, on the given path", async () => {
  const server = await launched(
    fake({ health: [503, "hang", 503, 204], healthPath: "/up" }, { healthPath: "/up" }),
  );
  expect((await fetch(`${server.baseUrl}/up`)).status).toBe(204);
});

test.concurrent.for([
  [[], "found nothing listening, and it logged nothing"],
  [["hang"], "got no answer"],
  [[503], "answered HTTP 503"],
] as const)("the deadline holds with health answers %j", async ([health, text], { expect }) => {
  await expect(launchServer(fake({ health: [...health] }, { startTimeoutMs: 2500 }))).rejects.toMatchObject({
    code: "timeout",
    message: expect.stringMatching(`not ready after 2.5 s: GET /health on port \\d+ ${text}`),
  });
});

test.each(["\n", "x"])("a log of 192 MiB passes through a 32 MiB heap (lines end in %j)", async (end) => {
  const logFile = join(scratchFolder(), "log");
  const code = `const { launchServer } = await import(process.argv[1]);
    await (await launchServer(JSON.parse(process.argv[2]))).stop();
    process.stdout.write(String(process.resourceUsage().maxRSS / 1024));`;
  const options = JSON.stringify(fake({ steps: [{ mebibytes: 192, end }] }, { logFile }));
  const built = new URL("../dist/index.js", import.meta.url).href;
  const flags = ["--max-old-space-size=32", "--input-type=module", "--eval", code];
  expect(Number(await succeed(process.execPath, [...flags, built, options]))).toBeLessThan(192);
  expect(statSync(logFile).size).toBe(192 * 2 ** 20);
});

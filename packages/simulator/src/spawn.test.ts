import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, it, onTestFinished } from "vitest";
import { COMPLETIONS, postJson, readLog, scratchFile } from "../test/client.js";
import { spawnSimulator } from "./index.js";

it("serves from another process, and has flushed its log once closed", async () => {
  const logFile = scratchFile("log.jsonl");
  const server = await spawnSimulator({ logFile });
  await postJson(server, COMPLETIONS, { prompt: "a", max_tokens: 2 });
  await server.close();
  await server.close();
  expect(readLog(logFile)).toMatchObject([{ outputTokens: 2 }]);
  expect(() => process.kill(server.pid, 0)).toThrow("ESRCH");
});

it("passes on why the child could not start", async () => {
  await expect(spawnSimulator({ gpuMemoryBytes: 1 })).rejects.toMatchObject({
    name: "SimulatorError",
    code: "out-of-memory",
  });
});

it("says on closing that the child had died", async () => {
  const server = await spawnSimulator();
  process.kill(server.pid, "SIGKILL");
  await expect(server.close()).rejects.toMatchObject({
    code: "child-failed",
    message: expect.stringContaining("SIGKILL"),
  });
});

it("outlives a Ctrl-C, but not its parent", async () => {
  const script = `
    import { spawnSimulator } from ${JSON.stringify(new URL("../dist/index.js", import.meta.url))};
    process.on("SIGINT", () => console.log("interrupted"));
    console.log((await spawnSimulator()).url);`;
  const parent = spawn(process.execPath, ["--input-type=module", "-e", script], { detached: true });
  onTestFinished(() => void parent.kill("SIGKILL"));
  const url = String(await once(parent.stdout, "data")).trim();
  const health = () =>
    fetch(`${url}/health`).then(
      ({ status }) => status,
      () => "gone",
    );

  process.kill(-(parent.pid as number), "SIGINT");
  await once(parent.stdout, "data");
  expect(await health()).toBe(200);
  parent.kill("SIGKILL");
  await expect.poll(health, { timeout: 20_000 }).toBe("gone");
});

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { readProcess } from "../src/process/table.js";
import { failureOf, fake, isRunning, launched, occupy, type Step } from "./fake.js";

const patiently = { timeout: 30_000, interval: 50 };

test("SIGKILL follows where SIGTERM is ignored", async () => {
  const lines: string[] = [];
  const server = await launched(
    fake({ onTerm: ["no"] }, { stopTimeoutMs: 1000, onLine: (line) => lines.push(line) }),
  );
  expect(await server.stop()).toEqual({ exitCode: null, signal: "SIGKILL", forced: true });
  expect(lines).toEqual(["no"]);
});

test("a port that stays in use is reported", async () => {
  const first = await launched(fake());
  await first.stop();
  const { port } = first;
  const onLine = (line) => line === "loading" && occupy(port);
  const steps = ["loading", { sleepMs: 1000 }, "CUDA out of memory", { exit: 1 }];
  const error = await failureOf(fake({ steps }, { port, onLine, releaseTimeoutMs: 100 }));
  expect(error.message).toMatch(/GPU memory: .*; also, port \d+ is still in use/);
  expect([error.code, error.cause.code]).toEqual(["gpu-oom", "not-released"]);
});

describe.runIf(process.platform === "linux")("no descendant is left", () => {
  // Each ignores SIGTERM and logs its id. Only the session, the marker and ancestry, in turn, give them away.
  const orphan = "trap '' TERM; sleep 200 & echo $!";
  const bare = { PATH: process.env.PATH };
  const family: Step[] = [
    { shell: orphan, options: { env: bare } },
    { shell: orphan, options: { detached: true } },
    { shell: "trap '' TERM; echo $$; exec sleep 200", options: { detached: true, env: bare } },
  ];

  async function launchFamily(onWork?: Step[]) {
    const pids: number[] = [];
    const onLine = (line) => pids.push(Number(line));
    const server = await launched(fake({ steps: family, onWork }, { onLine, stopTimeoutMs: 100 }));
    await vi.waitFor(() => expect(pids.filter(isRunning)).toHaveLength(3), patiently);
    return { server, pids: [...pids, server.pid, readProcess(server.pid).parent] };
  }

  test("after a stop", async () => {
    const { server, pids } = await launchFamily();
    expect((await server.stop()).forced).toBe(true);
    expect(pids.filter(isRunning)).toEqual([]);
  });

  test("after the server crashes, with no call of stop", async () => {
    const { server, pids } = await launchFamily([{ exit: 7 }]);
    await expect(fetch(`${server.baseUrl}/work`)).rejects.toThrow();
    await vi.waitFor(() => expect(pids.filter(isRunning)).toEqual([]), patiently);
    expect(server.signal.reason.message).toMatch(/^the server exited with code 7:/);
  });

  test("after the supervisor is killed", async () => {
    const { server, pids } = await launchFamily();
    process.kill(pids.at(-1), "SIGKILL");
    await vi.waitFor(() => expect(pids.filter(isRunning)).toEqual([]), patiently);
    expect(server.signal.reason.message).toMatch(/supervisor was killed/);
  });

  test.each([
    ["starting", []],
    ["running", [200]],
  ])("after SIGKILL to the launcher's whole group, with the server %s", async (state, health) => {
    const code = `const { launchServer } = await import(process.argv[1]);
      const say = (line) => process.stdout.write(line + "\\n");
      await launchServer({ ...JSON.parse(process.argv[2]), onLine: say });
      say("running");`;
    const options = fake({ steps: [...family, { shell: "echo $PPID" }], health, onTerm: [] });
    const built = new URL("../dist/index.js", import.meta.url).href;
    const args = ["--input-type=module", "--eval", code, built, JSON.stringify(options)];
    const launcher = spawn(process.execPath, args, { detached: true, stdio: ["ignore", "pipe", "inherit"] });
    onTestFinished(() => void launcher.kill("SIGKILL"));
    const lines: string[] = [];
    createInterface({ input: launcher.stdout }).on("line", (line) => lines.push(line));
    await vi.waitFor(() => expect(lines).toHaveLength(state === "running" ? 5 : 4), patiently);
    const pids = lines.map(Number).filter(Boolean);
    const supervisor = pids
      .map((pid) => readProcess(pid).parent)
      .find((pid) => readProcess(pid)?.parent === launcher.pid);
    expect([...pids, supervisor].filter(isRunning)).toHaveLength(5);

    process.kill(-launcher.pid, "SIGKILL");
    await once(launcher, "exit");
    await vi.waitFor(() => expect([...pids, supervisor].filter(isRunning)).toEqual([]), patiently);
  });

  test("while another server is left alone", async () => {
    const other = await launchFamily();
    await (await launchFamily()).server.stop();
    expect(other.pids.filter(isRunning)).toEqual(other.pids);
  });
});

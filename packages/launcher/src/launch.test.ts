import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { afterEach, expect, test, vi } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { failureOf, fake, fakeProgram, launched, occupy } from "../test/fake.js";
import { launchServer } from "./index.js";

afterEach(() => vi.unstubAllEnvs());

test("passes arguments untouched, adds to the environment, and leads its own group", async () => {
  vi.stubEnv("KEPT", "yes");
  vi.stubEnv("DROPPED", "yes");
  const cwd = scratchFolder();
  const env = { ADDED: "{host}", DROPPED: undefined };
  const server = await launched({
    engine: "vllm",
    model: "m",
    command: fakeProgram(),
    args: ["$A; *"],
    env,
    cwd,
  });
  const about = await (await fetch(`${server.baseUrl}/about`)).json();
  expect(about.rest).toEqual(["m", "--host", "127.0.0.1", "--port", String(server.port), "$A; *"]);
  expect([about.env.KEPT, about.env.ADDED, about.env.DROPPED, about.cwd]).toEqual([
    "yes",
    "127.0.0.1",
    undefined,
    cwd,
  ]);
  expect(process.kill(-server.pid, 0)).toBe(true);
});

test("refuses a port that is serving, before it runs anything or touches the log", async () => {
  const logFile = join(scratchFolder({ log: "the other server's" }), "log");
  const port = await occupy();
  const error = await failureOf(fake({ steps: ["ran"] }, { port, logFile }));
  expect([error.code, error.option]).toEqual(["port-in-use", "port"]);
  expect(error.message).toContain(`port ${port}`);
  expect(readFileSync(logFile, "utf8")).toBe("the other server's");
});

test("the log has both streams in order, to the last byte, and each line is reported", async () => {
  const logFile = join(scratchFolder(), "new/folder/log");
  const seen: string[][] = [];
  const steps = ["one", { stderr: "Load weight begin." }, "10%\r20%\r\n"];
  const onTerm = [{ shell: "printf bye" }, { sleepMs: 200 }, { exit: 0 }];
  const server = await launched(fake({ steps, onTerm }, { logFile, onLine: (...each) => seen.push(each) }));
  await server.stop();
  expect(readFileSync(logFile, "utf8")).toBe("one\nLoad weight begin.\n10%\r20%\r\n\nbye");
  expect(seen.map(([line]) => line)).toEqual(["one", "Load weight begin.", "10%", "20%", "bye"]);
  expect(seen[1][1]).toBe("progress");
});

test("keys reach the server, but not the log, the callback or the error", async () => {
  vi.stubEnv("HF_TOKEN", "hf_inherited");
  const logFile = join(scratchFolder(), "log");
  const seen: string[] = [];
  const error = await failureOf({
    command: ["sh", "-c", 'echo "$2 $HF_TOKEN $MY_API_KEY" $((MY_API_KEY + 1)); exit 1', "{port}"],
    args: ["--api-key", "sk-argument"],
    env: { MY_API_KEY: "4711" },
    logFile,
    onLine: (line) => seen.push(line),
  });
  expect([seen, error.lines]).toEqual([["*** *** *** 4712"], ["*** *** *** 4712"]]);
  expect(readFileSync(logFile, "utf8")).toBe("*** *** *** 4712\n");
  expect(inspect(error)).not.toMatch(/sk-argument|hf_inherited|4711/);
});

test("a program, folder or log file that cannot be used is named", async () => {
  const folder = scratchFolder({ file: "" });
  const file = join(folder, "file");
  const absent = join(folder, "absent");
  const problem = async (options) => {
    const { code, message } = await failureOf(fake({}, { args: ["{port}"], ...options }));
    return `${code}: ${message}`;
  };
  expect(await problem({ command: [absent] })).toMatch(/^engine-missing: .*absent: not found; install it/);
  expect(await problem({ command: [file] })).toMatch(/^engine-missing: .*not an executable/);
  expect(await problem({ command: ["absent --api-key abc"] })).toMatch(/absent …: not found; give each/);
  expect(await problem({ cwd: absent })).toMatch(/^invalid-option: cwd .*absent is not a folder/);
  expect(await problem({ logFile: folder })).toMatch(/^log-unwritable: .*EISDIR/);
});

test.skipIf(!existsSync("/dev/full"))("a full disk fails the start", async () => {
  const error = await failureOf(fake({ steps: ["hello"], health: [] }, { logFile: "/dev/full" }));
  expect([error.code, error.message]).toEqual(["log-unwritable", expect.stringContaining("ENOSPC")]);
});

test("an error in the callback fails the start with that error", async () => {
  const mine = new Error("mine");
  const onLine = () => {
    throw mine;
  };
  await expect(launchServer(fake({ steps: ["hello"], health: [] }, { onLine }))).rejects.toBe(mine);
});

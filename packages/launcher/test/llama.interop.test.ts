import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { llamaServer, tinyModel } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import type { LauncherError, LaunchOptions } from "../src/index.js";
import { isPortFree } from "../src/port.js";
import { failureOf, isRunning, launched, occupy } from "./fake.js";

function llama(args: string[] = [], options: LaunchOptions = {}): LaunchOptions {
  const small = ["--threads", "1", "--ctx-size", "2048"];
  return {
    engine: "llama-server",
    command: [llamaServer],
    model: tinyModel,
    args: [...small, ...args],
    ...options,
  };
}

/** llama-server logs from a thread, and on a busy machine it can die before the cause is written. */
async function loggedFailureOf(options: LaunchOptions): Promise<LauncherError> {
  for (let tries = 1; ; tries++) {
    const error = await failureOf(options);
    if (error.code !== "unknown" || tries === 10) return error;
  }
}

test("starts, answers with its key, logs and stops", async () => {
  const logFile = join(scratchFolder(), "server.log");
  const classes = new Set<string>();
  const onLine = (_, lineClass) => classes.add(lineClass);
  const server = await launched(llama(["--api-key", "sk-interop-key"], { logFile, onLine }));
  const reply = await fetch(`${server.baseUrl}/v1/chat/completions`, {
    method: "POST",
    headers: { authorization: "Bearer sk-interop-key" },
    body: JSON.stringify({ messages: [{ role: "user", content: "hello" }], max_tokens: 8 }),
  });
  expect((await reply.json()).choices[0].message.content).toMatch(/^( ?[a-z]+){8}$/);

  expect(await server.stop()).toEqual({ exitCode: 0, signal: null, forced: false });
  expect([isRunning(server.pid), await isPortFree("127.0.0.1", server.port)]).toEqual([false, true]);
  expect([...classes].sort()).toEqual(["other", "progress", "ready"]);
  const log = readFileSync(logFile, "utf8");
  expect(log).toContain(`server is listening on ${server.baseUrl}`);
  expect(log + server.command).not.toContain("sk-interop-key");
});

test.each([
  [["--no-such-flag"], "--no-such-flag"],
  [["--parallel", "many"], "--parallel"],
])("names the bad flag in %j", async (args, flag) => {
  expect(await failureOf(llama(args))).toMatchObject({
    code: "bad-flag",
    message: expect.stringContaining(flag),
  });
});

test("refuses the port of a running server, which goes on serving", async () => {
  const first = await launched(llama());
  expect((await failureOf(llama([], { port: first.port }))).code).toBe("port-in-use");
  expect((await fetch(`${first.baseUrl}/health`)).status).toBe(200);
});

test("names a port that is taken just before the server binds it", async () => {
  const command = ["sh", "-c", 'echo $0; sleep 1; exec "$@"', "{port}", llamaServer];
  const onLine = (line) => /^\d+$/.test(line) && occupy(Number(line));
  expect((await failureOf(llama([], { command, onLine }))).code).toBe("port-in-use");
});

test.each([
  ["absent.gguf", "No such file"],
  ["text.gguf", "invalid magic"],
])("names the model %s as bad", async (name, text) => {
  const model = join(scratchFolder({ "text.gguf": "This is not a model." }), name);
  expect(await loggedFailureOf(llama([], { model }))).toMatchObject({
    code: "bad-model",
    message: expect.stringContaining(text),
  });
});

test.each([
  ["KV cache", ["--ctx-size", "16000000"]],
  ["compute buffer", ["--ctx-size", "32768", "--batch-size", "32768", "--ubatch-size", "32768"]],
])("a %s over the memory limit is host-oom", async (_, args) => {
  const command = ["sh", "-c", 'ulimit -c 0; ulimit -v 3000000; exec "$@"', "sh", llamaServer];
  expect((await loggedFailureOf(llama([...args, "--fit", "off"], { command }))).code).toBe("host-oom");
});

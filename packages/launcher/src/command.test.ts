import { execFileSync } from "node:child_process";
import { expect, onTestFinished, test, vi } from "vitest";
import { createMask, describeCommand, type LaunchOptions } from "./index.js";

const AT = "--host 127.0.0.1 --port 30000";

test.each<[LaunchOptions, string]>([
  [{ engine: "sglang", model: "a/b", args: ["--tp", "2"] }, `sglang serve --model-path a/b ${AT} --tp 2`],
  [{ engine: "vllm", model: "a/b", env: { A: "1" } }, `A=1 vllm serve a/b ${AT}`],
  [{ engine: "llama-server", model: "my model.gguf" }, `llama-server --model 'my model.gguf' ${AT}`],
  [{ engine: "llama-server", args: ["-hf", "a/b"] }, `llama-server ${AT} -hf a/b`],
  [
    { engine: "ktransformers", model: "m" },
    `python3 -m sglang.launch_server --model-path m --kt-weight-path m ${AT}`,
  ],
  [
    { engine: "ktransformers", model: "m", command: ["py", "s.py"], args: ["--kt-weight-path=w"] },
    `py s.py --model-path m ${AT} --kt-weight-path=w`,
  ],
  [
    { command: ["serve", "{host}:{port}"], env: { P: "{port}", GONE: undefined } },
    "env -u GONE P=30000 serve 127.0.0.1:30000",
  ],
])("%j", (options, text) => {
  expect(describeCommand({ port: 30_000, ...options })).toBe(text);
});

test("a shell reads the text back as the same arguments", () => {
  const args = ["", "a b", "it's", '"$HOME"', "*", "~", "a\nb", "{a,b}", "#", "\\", "a;b"];
  const text = describeCommand({ command: ["printf", "%s\\0"], args, port: 1 });
  expect(execFileSync("sh", ["-c", text], { encoding: "utf8" }).split("\0")).toEqual([...args, ""]);
});

test.each<[LaunchOptions, string]>([
  [{ args: ["--api-key", "one", "two", "--seed", "7"] }, "s --api-key '***' '***' --seed 7"],
  [{ args: ["--api-key", "-dashed", "--seed", "7"] }, "s --api-key '***' --seed 7"],
  [{ args: ["--admin-api-key=abc", "-hft", "def"] }, "s '--admin-api-key=***' -hft '***'"],
  [{ args: ["-e", "HF_TOKEN=abc"] }, "s -e 'HF_TOKEN=***'"],
  [{ args: ["redis://me:pass@localhost"] }, "s 'redis://***@localhost'"],
  [{ args: ["Authorization: Bearer abcdefgh"] }, "s 'Authorization: Bearer ***'"],
  [{ args: ["a.b+c", "aXb+c"], secrets: ["a.b+c"] }, "s '***' aXb+c"],
  [{ env: { VLLM_API_KEY: "it's" } }, "VLLM_API_KEY='***' s"],
  [{ env: { HF_HUB_DISABLE_IMPLICIT_TOKEN: "1" } }, "HF_HUB_DISABLE_IMPLICIT_TOKEN=1 s"],
  [{ args: ["--kt-max-deferred-experts-per-token", "2"] }, "s --kt-max-deferred-experts-per-token 2"],
  [{ args: ["--max-total-tokens", "40000"] }, "s --max-total-tokens 40000"],
])("masks secrets and nothing else: %j", (options, text) => {
  expect(describeCommand({ command: ["s"], port: 1, ...options })).toBe(text);
});

const vllm = { engine: "vllm", model: "m" };

test.each<[unknown, string, RegExp]>([
  [undefined, "command", /command or engine is required/],
  [{ command: "serve --port 1" }, "command", /list of strings/],
  [{ command: [] }, "command", /start with a program/],
  [{ command: ["serve"] }, "port", /\{port\}/],
  [{ command: ["serve"], port: 1, model: "m" }, "model", /needs an engine/],
  [{ engine: "toString" }, "engine", /one of sglang, ktransformers, vllm, llama-server/],
  [{ engine: "vllm" }, "model", /required for vllm/],
  [{ ...vllm, model: "" }, "model", /not empty/],
  [{ ...vllm, args: ["--tp", 2] }, "args", /item 1 must be a string/],
  [{ ...vllm, args: ["a\0b"] }, "args", /NUL/],
  [{ ...vllm, args: ["--port=1"] }, "args", /use the port option/],
  [{ ...vllm, env: ["A=1"] }, "env", /names and values/],
  [{ ...vllm, env: { "A=1": "" } }, "env", /holds =/],
  [{ ...vllm, env: { A: 1 } }, "env", /value of A/],
  [{ ...vllm, port: 70_000 }, "port", /0 to 65535, got 70000/],
  [{ ...vllm, port: "80" }, "port", /got string/],
  [{ ...vllm, startTimeoutMs: Number.NaN }, "startTimeoutMs", /got NaN/],
  [{ ...vllm, stopTimeoutMs: 2 ** 31 }, "stopTimeoutMs", /whole number/],
  [{ ...vllm, host: "http://localhost" }, "host", /no scheme/],
  [{ ...vllm, healthPath: "health" }, "healthPath", /start with \//],
  [{ ...vllm, onLine: true }, "onLine", /function/],
  [{ ...vllm, signal: new AbortController() }, "signal", /AbortSignal/],
])("refuses %j", (options, option, message) => {
  expect(() => describeCommand(options as LaunchOptions)).toThrow(
    expect.objectContaining({ code: "invalid-option", option, message: expect.stringMatching(message) }),
  );
});

test("hides the home folder on request, in a form that a shell expands", () => {
  vi.stubEnv("HOME", "/home/ada");
  onTestFinished(() => vi.unstubAllEnvs());
  const args = ["--api-key", "sk-12345678", "/home/adam/x", "/mnt/home/ada/x", "~/literal"];
  const options = { engine: "vllm", model: "/home/ada/my model", port: 30000, hideHome: true } as const;
  expect(describeCommand({ ...options, args: ["~/literal"] })).toBe(
    `vllm serve ~/'my model' ${AT} '~/literal'`,
  );
  expect(createMask({ args: args.slice(0, 2), hideHome: true })(`${args.join(" ")} "/home/ada/a.py"`)).toBe(
    '--api-key *** /home/adam/x /mnt/home/ada/x ~/literal "~/a.py"',
  );
});

test("masks keys inside headers, JSON and connection strings, but not a setting that is named key", () => {
  const args = [
    "--header",
    "X-Api-Key: secret-one",
    "--extra",
    '{"hf_token":"secret-two"}',
    "--set",
    "key=1",
  ];
  const env = {
    OTEL: "Authorization=Basic secret-three",
    AZURE: "A=b;AccountKey=secret-four;C=d",
    HF_TOKEN_2: "secret-5",
    DB_PASS: "secret-6",
  };
  const text = describeCommand({ engine: "vllm", model: "m", args, env });
  expect([text.match(/\*{3}/g).length, text.includes("secret"), text.endsWith("key=1")]).toEqual([
    6,
    false,
    true,
  ]);
});

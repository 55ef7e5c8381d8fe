import { expect, test } from "vitest";
import { recordedVllm } from "../../../../test/recorded.js";
import { classifyLogLine } from "./classify.js";
import { Diagnosis } from "./diagnosis.js";

const EXITED = { exitCode: 1, signal: null };
const KILLED = { exitCode: null, signal: "SIGKILL" } as const;
const MALLOC = "device 0: cudaMalloc failed: out of memory";
const RETRY = "allocation failed, retrying without pipeline parallelism";
const HOST = "failed to allocate CPU buffer of size 9";

function after(...lines: string[]): Diagnosis {
  const diagnosis = new Diagnosis();
  for (const line of lines) diagnosis.add(line, classifyLogLine(line));
  return diagnosis;
}

test.each([
  ["gpu-oom", [MALLOC, "bye"]],
  ["unknown", [MALLOC, RETRY, "bye"]],
  ["gpu-oom", [MALLOC, RETRY, MALLOC]],
  ["unknown", [MALLOC, "Load weight end.", "bye"]],
  ["host-oom", [HOST, "failed to allocate compute buffers", "failed to allocate compute pp buffers"]],
  ["unknown", [HOST, RETRY]],
  ["gpu-oom", ["Scheduler hit an exception:", "CUDA out of memory", "OOM seen, falling back"]],
  ["unknown", ["Scheduler hit an exception:", "RuntimeError: Prefill out of memory."]],
  ["unknown", ["ModuleNotFoundError: No module named 'optional'", "Load weight begin."]],
])("an exit is %s after %j", (code, lines) => {
  expect(after(...lines).failure(EXITED, false).code).toBe(code);
});

test("SIGKILL means host memory only if the kernel has killed for memory", () => {
  expect(after("loading").failure(KILLED, true).code).toBe("host-oom");
  expect(after("Rank 0 scheduler is dead.", "Exit code: -9").failure(EXITED, true).code).toBe("host-oom");
  expect(after("loading").failure(KILLED, false).code).toBe("unknown");
  expect(after("loading").failure(EXITED, true).code).toBe("unknown");
});

test("a failed start of the real vLLM gives the reason under pydantic's heading", () => {
  const log = recordedVllm("bad-config.log");
  const { message } = after(...log.trim().split("\n")).failure(EXITED, false);
  expect(message).toMatch(/ready: Value error, max_num_batched_tokens \(256\) is smaller than max_model_len/);
});

test("the SIGKILL that SGLang sends itself after a crash is not named as the cause", () => {
  const crashed = after(
    "Scheduler hit an exception:",
    "ValueError: CPU FP8 KV cache requires Intel AMX support.",
  );
  expect(crashed.failure(KILLED, false).message).toMatch(
    /^the server crashed before it was ready: ValueError: CPU/,
  );
});

test("a hang after a failed allocation is blamed on it, unless it was retried", () => {
  expect(after(MALLOC).timeout("late").code).toBe("gpu-oom");
  expect(after(MALLOC, RETRY).timeout("late").code).toBe("timeout");
});

test("the evidence outlasts any amount of log, and is bounded", () => {
  const noise = Array.from({ length: 500 }, (_, index) => `CUDA out of memory ${index} ${"x".repeat(5000)}`);
  const { lines, message } = after(MALLOC, ...noise).failure(EXITED, false);
  expect([lines[0], lines.length, lines[1].length]).toEqual([MALLOC, 10, 2000]);
  expect(message).toBe(`the server ran out of GPU memory: ${MALLOC}`);
});

// From the sources of transformers 4 and 5, SGLang and vLLM.
test.each([
  "ValueError: The repository a/b contains custom code which must be executed to correctly load the model.",
  "Please pass the argument `trust_remote_code=True` to allow custom code to be run. [type=value_error]",
  "ValueError: Loading a/b requires you to execute the configuration file in that repo on your local machine.",
  "RuntimeError: Failed to load the tokenizer. If the tokenizer is a custom tokenizer not yet available in the HuggingFace transformers library, consider setting `trust_remote_code=True` in LLM or using the `--trust-remote-code` flag in the CLI.",
  "ValueError: The Phi-4-MM processor requires loading the model's processor code; pass --trust-remote-code to enable it.",
])("a refusal to run a model's code names the flag: %s", (line) => {
  expect(after(line, "EngineCore failed to start.").failure(EXITED, false)).toMatchObject({
    code: "needs-remote-code",
    message: expect.stringContaining("--trust-remote-code"),
    lines: [line],
  });
});

test.each([
  "Initializing a V1 LLM engine with config: model='a/b', trust_remote_code=True, dtype=torch.bfloat16",
  "Tokenizer for a/b loaded as generic TokenizersBackend. Set --trust-remote-code to load the model-specific tokenizer.",
  "WARNING The repository a/b contains custom code which must be executed to correctly load the model.",
])("a mere mention of remote code explains no failure: %s", (line) => {
  expect(after(line).failure(EXITED, false).code).toBe("unknown");
});

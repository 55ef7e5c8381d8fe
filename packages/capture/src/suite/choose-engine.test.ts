import { chmodSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { chooseEngine } from "./choose-engine.js";

afterEach(() => vi.unstubAllEnvs());

test.each([
  ["./m.GGUF", ["vllm"], "llama-server"],
  ["qwen3:8b", ["vllm"], "ollama"],
  ["./safetensors-folder", ["llama-server", "vllm"], "vllm"],
  ["Qwen/Qwen3-8B", ["sglang", "vllm"], "sglang"],
  ["Qwen/Qwen3-8B", ["llama-server"], "sglang"],
  [undefined, ["vllm"], "vllm"],
  [undefined, [], "llama-server"],
])("for the model %s with %j installed, init takes %s", (model, programs, engine) => {
  const folder = scratchFolder(Object.fromEntries(programs.map((name) => [name, "#!/bin/sh\n"])));
  for (const name of programs) chmodSync(join(folder, name), 0o755);
  vi.stubEnv("PATH", folder);
  expect(chooseEngine(model).name).toBe(engine);
});

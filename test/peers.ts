import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const peers = new URL("../.peers/", import.meta.url);

/** What `pnpm peers` installs. */
export const python: string = fileURLToPath(new URL("python/bin/python", peers));
/** The Python that `pnpm peers aiconfigurator` installs. */
export const aiconfiguratorPython: string = fileURLToPath(new URL("aiconfigurator/bin/python", peers));
export const grpcurl: string = fileURLToPath(new URL("grpcurl/bin/grpcurl", peers));
export const tfjsFolder: string = fileURLToPath(new URL("tfjs", peers));
/** NVIDIA's run-time compiler, which needs no GPU. */
export const nvrtcFolder: string = fileURLToPath(new URL("nvrtc/nvidia/cuda_nvrtc/lib", peers));
export const llamaServer: string = fileURLToPath(new URL("llama/bin/llama-server", peers));
/** The Python beside llama.cpp's programs, which has the `gguf` package. */
export const llamaPython: string = fileURLToPath(new URL("llama/bin/python", peers));
/** ggml's headers and libraries, which `pnpm peers ggml` builds for this CPU. */
export const ggmlFolder: string = fileURLToPath(new URL("ggml", peers));
/** The Python that `pnpm peers kt_kernel` installs. */
export const ktKernelPython: string = fileURLToPath(new URL("kt_kernel/bin/python", peers));
/** Random weights, GPT-2's vocabulary and a context of 32,768. It says one word a token and never stops. */
export const tinyModel: string = fileURLToPath(new URL("llama/tiny.gguf", peers));
/** The same shape with other weights. */
export const otherModel: string = fileURLToPath(new URL("llama/other.gguf", peers));
/** Six layers of 128 experts, which take 24 MiB a layer. */
export const moeModel: string = fileURLToPath(new URL("llama/moe.gguf", peers));
/** A safetensors folder: random weights, SmolLM2's tokenizer and a context of 32,768. It never stops either. */
export const tinyFolder: string = fileURLToPath(new URL("models/tiny", peers));
/** A safetensors folder with a tiny MoE model. */
export const moeFolder: string = fileURLToPath(new URL("models/moe", peers));
/** SmolLM2-135M-Instruct, which gives real answers. */
export const smolFolder: string = fileURLToPath(new URL("models/smol", peers));
export const ollama: string = fileURLToPath(new URL("ollama/bin/ollama", peers));
export const vulkanDriver: string = fileURLToPath(
  new URL("vulkan/share/vulkan/icd.d/lvp_icd.x86_64.json", peers),
);
export const kubernetesSchemas: string = fileURLToPath(new URL("kubernetes", peers));
/** The local npm registry, which the install tests add. */
export const verdaccio: string = fileURLToPath(new URL("verdaccio/node_modules/.bin/verdaccio", peers));

/** Runs a Python script that reads JSON on stdin and prints JSON. */
export function askPython<Answer>(script: URL, question: unknown, ...args: string[]): Answer {
  const options = { input: JSON.stringify(question), encoding: "utf8", maxBuffer: 2 ** 28 } as const;
  return JSON.parse(execFileSync(python, [fileURLToPath(script), ...args], options));
}

/** The folder in which aiconfigurator ships copies of the configs of the models that people serve. */
export function publishedConfigsFolder(): string {
  const findPackage =
    "import importlib.util as u; print(u.find_spec('aiconfigurator_core').submodule_search_locations[0])";
  return `${execFileSync(aiconfiguratorPython, ["-c", findPackage], { encoding: "utf8" }).trim()}/model_configs`;
}

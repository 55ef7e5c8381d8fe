import { stat } from "node:fs/promises";
import { join } from "node:path";
import { HubError, resolveModelFile } from "@llmkit/hub";
import { readConfigFile } from "./config-file.js";
import { ModelError } from "./error.js";
import { parseModelConfig } from "./parse.js";
import { parseModelOptFile } from "./quantization.js";
import { parseRoughly } from "./rough.js";
import type { ModelShape } from "./shape.js";

export interface LoadModelOptions {
  /** A branch, tag or commit on the hub. Default `main`. */
  revision?: string;
  /** Reads a layout that is not supported as if it were a plain one, with `knownFamily` false. */
  rough?: boolean;
  signal?: AbortSignal;
}

/** The shape of `model`: the path of a config file, a folder with a `config.json`, or a name on the hub. */
export async function loadModel(model: string, options?: LoadModelOptions): Promise<ModelShape> {
  options?.signal?.throwIfAborted();
  const path = await locate(model, options);
  const shape = await read(path, options?.rough ? parseRoughly : parseModelConfig, options?.signal);

  // Older ModelOpt checkpoints describe their quantisation only in a file of its own.
  const sidecar = join(model, "hf_quant_config.json");
  if (shape.quantization || !(await stat(sidecar).catch(() => undefined))) return shape;
  return { ...shape, ...(await read(sidecar, parseModelOptFile, options?.signal)) };
}

async function read<T>(path: string, parse: (json: unknown) => T, signal?: AbortSignal): Promise<T> {
  try {
    return parse(await readConfigFile(path, signal));
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    throw new ModelError(error.code, `${path}: ${error.message}`, { cause: error });
  }
}

async function locate(model: string, options: LoadModelOptions | undefined): Promise<string> {
  const local = await stat(model).catch(() => undefined);
  if (local && !local.isDirectory()) return model;
  // A mistyped `qwen/config.json` would pass for a name on the hub.
  if (!local && /\.json$/i.test(model)) throw new ModelError("not-found", `no such file: ${model}`);
  return resolveModelFile(model, "config.json", options).catch((error) => {
    throw error instanceof HubError ? new ModelError(error.code, error.message, { cause: error }) : error;
  });
}

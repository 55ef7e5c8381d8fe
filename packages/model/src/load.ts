// Finds a model's config on disk or on the hub, and reads it together with the files that say more than it does:
// a quantisation file beside it (a side file), and the headers of the checkpoint.
import { existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { findModelFile, HubError, resolveModelFile } from "@llmkit/hub";
import { readConfigFile } from "./config-file.js";
import type { JsonObject } from "./config-keys.js";
import { ModelError } from "./error.js";
import { parseModelConfig } from "./parse.js";
import { parseExpertConfig } from "./parse-experts.js";
import { needsSideFile, SIDE_FILES, withSideFile } from "./quantization/side-file.js";
import { parseCommonKeys, parseRoughly } from "./rough.js";
import type { ModelExperts, ModelShape } from "./shape.js";
import { readCheckpoint } from "./weights/checkpoint.js";
import { hasQuantisedTensors, moeLayersFromHeaders, sizesFromHeaders } from "./weights/from-headers.js";

export interface LoadModelOptions {
  /** A branch, tag or commit on the hub. Default `main`. */
  revision?: string;
  /**
   * Reads a layout that is not supported as if it were an ordinary one, with `knownFamily` false.
   * With `always`, every config is read in that way.
   */
  rough?: boolean | "always";
  signal?: AbortSignal;
}

/** The outcome of looking for a side file. With neither field, the model has none. */
interface SideFileSearch {
  found?: { file: string; path: string };
  warning?: ModelShape["warning"];
}

const CONFIG = "config.json";
const COMMIT = /^[0-9a-f]{40}$/;
/** Publishers put the format in the name of a quantised checkpoint. */
const QUANTISED_NAME = /fp[468]|int[2348]|w\d+a\d+|awq|gptq|\d-?bit|bnb|quant|modelopt/i;

/** Reads a model. `model` is the path of a config file, a folder with a `config.json`, or a name on the hub. */
export async function loadModel(model: string, options?: LoadModelOptions): Promise<ModelShape> {
  const parseSupported = options?.rough ? parseRoughly : parseModelConfig;
  const parse = options?.rough === "always" ? parseCommonKeys : parseSupported;
  const { shape, tensors } = await loadConfig(model, parse, options);
  const weights = tensors && sizesFromHeaders(tensors, shape);
  if (!weights) return shape;
  if (!shape.unreadLayers) return { ...shape, weights };
  const moeLayerIndices = moeLayersFromHeaders(tensors, shape);
  return { ...shape, weights, moeLayerIndices, moeLayers: moeLayerIndices.length };
}

/** Reads a model's routed experts alone. `model` is as for `loadModel`. */
export async function loadExperts(
  model: string,
  options?: Omit<LoadModelOptions, "rough">,
): Promise<ModelExperts> {
  const { shape } = await loadConfig(model, parseExpertConfig, options);
  return shape;
}

async function loadConfig<Shape extends Pick<ModelShape, "warning">>(
  model: string,
  parse: (config: unknown) => Shape,
  options?: LoadModelOptions,
): Promise<{ shape: Shape; tensors: Awaited<ReturnType<typeof readCheckpoint>> }> {
  const signal = options?.signal;
  signal?.throwIfAborted();
  const { path, isOnHub } = await locate(model, options);
  const config = (await withPathInErrors(path, () => readConfigFile(path, signal))) as JsonObject;
  let shape = await withPathInErrors(path, () => parse(config));
  // The weights in a folder belong to its config.json, and not to other configs that were saved there.
  const tensors = basename(path) === CONFIG ? await readCheckpoint(dirname(path), signal) : undefined;

  if (needsSideFile(config)) {
    const isKnownUnquantised = tensors !== undefined && !hasQuantisedTensors(tensors);
    const search =
      isOnHub && !isKnownUnquantised ? await searchHub(model, path, options) : searchBeside(path);
    if (search.found) {
      const { file, path: sidePath } = search.found;
      shape = await withPathInErrors(sidePath, async () =>
        parse(withSideFile(config, file, await readConfigFile(sidePath, signal))),
      );
    }
    if (search.warning) shape = { ...shape, warning: search.warning };
  }
  return { shape, tensors };
}

/** Puts the file's path before the message of any error in reading it. */
async function withPathInErrors<T>(path: string, read: () => T | Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    throw new ModelError(error.code, `${path}: ${error.message}`, { cause: error });
  }
}

async function locate(
  model: string,
  options?: LoadModelOptions,
): Promise<{ path: string; isOnHub: boolean }> {
  const local = await stat(model).catch(() => undefined);
  if (local && !local.isDirectory()) return { path: model, isOnHub: false };
  // A mistyped `qwen/config.json` would pass for a name on the hub.
  if (!local && /\.json$/i.test(model)) throw new ModelError("not-found", `no such file: ${model}`);
  const path = await resolveModelFile(model, CONFIG, options).catch((error) => {
    throw error instanceof HubError ? new ModelError(error.code, error.message, { cause: error }) : error;
  });
  return { path, isOnHub: !local };
}

function searchBeside(configPath: string): SideFileSearch {
  const folder = dirname(configPath);
  const name = basename(configPath);
  // Collections of configs keep `NAME_config.json` beside `NAME_hf_quant_config.json`.
  const prefixes = name.endsWith(CONFIG) ? [name.slice(0, -CONFIG.length)] : [];
  // A renamed config is the folder's own, unless the folder has another.
  if (!existsSync(join(folder, CONFIG))) prefixes.push("");
  const candidates = prefixes.flatMap((prefix) =>
    Object.keys(SIDE_FILES).map((file) => ({ file, path: join(folder, prefix + file) })),
  );
  return { found: candidates.find(({ path }) => existsSync(path)) };
}

async function searchHub(
  model: string,
  configPath: string,
  options?: LoadModelOptions,
): Promise<SideFileSearch> {
  const cached = searchBeside(configPath);
  if (cached.found) return cached;
  // The cache names a config's folder after its commit. Asking for that commit keeps the model's files together.
  const snapshot = basename(dirname(configPath));
  const revision = COMMIT.test(snapshot) ? snapshot : options?.revision;
  for (const file of Object.keys(SIDE_FILES)) {
    try {
      const path = await findModelFile(model, file, { ...options, revision });
      if (path) return { found: { file, path } };
    } catch (error) {
      if (!(error instanceof HubError)) throw error;
      const message = `cannot tell whether ${model} is quantised: ${error.message}`;
      // Offline, the cache of an unquantised model often holds its config alone, and it must stay usable.
      if (error.code === "not-found" && !QUANTISED_NAME.test(model)) {
        return {
          warning: {
            code: "quantization-unchecked",
            severity: "inconclusive",
            message: `${message}; it is sized as unquantised`,
          },
        };
      }
      const fix = "run once with access to the hub, or name a folder that holds the model's JSON files";
      throw new ModelError(error.code, `${message}; ${fix}`, { cause: error });
    }
  }
  return {};
}

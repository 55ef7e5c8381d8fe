// Derives page sizes from a model: a page holds the KV cache of all layers for `tokensPerPage` tokens.
import { codeOf, errorData, formatBytes, messageOf } from "@llmkit/core";
import type { KvCache, ModelShape } from "@llmkit/model";
import type { Warning } from "@llmkit/results";
import { StorageError } from "../error.js";
import { MAX_PAGE_BYTES, MIN_PAGE_BYTES } from "../limits.js";
import { roundUp } from "../round-up.js";
import type { PageSpec } from "./case-spec.js";
import { tierOf } from "./presets.js";
import type { StorageSettings } from "./settings.js";

/** The model package's codes for a failure of the network or the cache, which is no fault of the user's. */
const IO_FAILURES = ["download-failed", "unwritable"];

export interface ModelKv {
  rankCache: KvCache;
  /** One copy of a token's KV, over all the ranks. */
  wholeBytesPerToken: number;
}

export interface ChosenPages {
  pageSpecs: PageSpec[];
  /** Absent without a model. */
  kv?: ModelKv;
  warnings: Warning[];
}

export async function modelPages(
  model: string,
  settings: StorageSettings,
  alignment: number,
  signal?: AbortSignal,
): Promise<ChosenPages> {
  // The package is loaded only for a run that names a model.
  const { kvBytesFor, kvCache, loadModel } = await import("@llmkit/model");
  const shape = await loadModel(model, { revision: settings.revision, signal }).catch((cause) => {
    throw modelError("model", cause);
  });
  let cache: KvCache;
  try {
    cache = kvCache(shape, { dtype: settings.kvDtype, tensorParallel: settings.tensorParallel });
  } catch (cause) {
    throw modelError(errorData(cause).option === "tensorParallel" ? "tensorParallel" : "kvDtype", cause);
  }

  const parts = tierOf(settings)?.splitsKeysAndValues && keepsKeysAndValues(shape) ? 2 : 1;
  const pageSpecs = settings.tokensPerPage.map((perPage): PageSpec => {
    const kvBytes = Math.ceil((cache.bytesPerToken * perPage) / parts);
    if (kvBytes > MAX_PAGE_BYTES) {
      const problem = `is ${perPage}: ${formatBytes(kvBytes)}, and a page's limit is ${formatBytes(MAX_PAGE_BYTES)}`;
      throw StorageError.invalidOption("tokensPerPage", problem);
    }
    const promptBytes = kvBytesFor(cache, roundUp(settings.promptTokens, perPage));
    return {
      pageBytes: roundUp(Math.max(MIN_PAGE_BYTES, kvBytes), alignment),
      tokens: {
        perPage,
        parts,
        kvBytes,
        promptPages: Math.ceil(promptBytes / kvBytes),
        kvDtype: cache.dtype,
        tensorParallel: cache.tensorParallel,
      },
    };
  });
  const wholeBytesPerToken = kvCache(shape, { dtype: cache.dtype }).bytesPerToken;
  return {
    pageSpecs,
    kv: { rankCache: cache, wholeBytesPerToken },
    warnings: modelWarnings(shape, cache, settings),
  };
}

/** False for a model that keeps one latent vector in place of a key and a value. */
function keepsKeysAndValues({ attention }: ModelShape): boolean {
  return !attention.some(({ kind }) => kind === "mla" || kind === "compressed");
}

function modelError(option: string, cause: unknown): StorageError {
  const code = IO_FAILURES.includes(codeOf(cause) ?? "") ? "io-failed" : "invalid-model";
  return new StorageError(code, messageOf(cause), { cause, option });
}

function modelWarnings(shape: ModelShape, cache: KvCache, { kvDtype, trace }: StorageSettings): Warning[] {
  const warnings: Warning[] = [];
  // The model's warning is about a quantisation file, which could change only the KV dtype here.
  if (shape.warning && !kvDtype) warnings.push(shape.warning);
  if (!shape.knownFamily) {
    const message = `no rules are known for this model's type; check that ${cache.bytesPerToken} KV bytes a token is right`;
    warnings.push({ code: "unknown-model", severity: "note", message });
  }
  const isHybrid = cache.windows.length > 0 || cache.stateBytes > 0;
  if (isHybrid && trace === undefined) {
    const message =
      "tokens/s counts whole pages, while the prompt's time counts only the window of a sliding layer, " +
      "and the state of a linear one, so the two need not agree";
    warnings.push({ code: "hybrid-layers", severity: "note", message });
  }
  if (cache.tensorParallel > 1) {
    const message =
      "the figures are for one rank with the storage to itself; " +
      `${cache.tensorParallel} ranks that share it divide the rate between them`;
    warnings.push({ code: "one-rank", severity: "note", message });
  }
  return warnings;
}

import { codeOf, formatBytes, messageOf } from "@llmkit/core";
import type { Warning } from "@llmkit/results";
import { StorageError } from "../error.js";
import { badOption, GIB, roundUp } from "../limits.js";
import type { Settings } from "./settings.js";

/** A page size, and with a model what it means. */
export interface PageKind {
  pageBytes: number;
  tokens?: {
    perPage: number;
    kvBytes: number;
    kvDtype: string;
    tensorParallel: number;
    /** How many pages' worth of bytes restore the prompt. */
    promptPages: number;
  };
}

export async function modelPages(
  model: string,
  settings: Settings,
  alignment: number,
  signal?: AbortSignal,
): Promise<{ kinds: PageKind[]; warnings: Warning[] }> {
  const { kvBytesFor, kvCache, loadModel } = await import("@llmkit/model");
  const blame = (option: string, cause: unknown): Error => {
    const code = ["download-failed", "unwritable"].includes(codeOf(cause) ?? "")
      ? "io-failed"
      : "invalid-model";
    return new StorageError(code, messageOf(cause), { cause, option });
  };
  const shape = await loadModel(model, { signal }).catch((cause) => Promise.reject(blame("model", cause)));
  let cache: ReturnType<typeof kvCache>;
  try {
    cache = kvCache(shape, { dtype: settings.kvDtype, tensorParallel: settings.tensorParallel });
  } catch (cause) {
    throw blame(/tensor-parallel/.test(messageOf(cause)) ? "tensorParallel" : "kvDtype", cause);
  }

  const kinds = (settings.tokensPerPage ?? [64]).map((perPage): PageKind => {
    const kvBytes = cache.bytesPerToken * perPage;
    if (kvBytes > GIB)
      throw badOption("tokensPerPage", `is ${perPage}: ${formatBytes(kvBytes)}, and a page's limit is 1 GiB`);
    const promptPages = Math.ceil(kvBytesFor(cache, roundUp(settings.promptTokens, perPage)) / kvBytes);
    const tokens = {
      perPage,
      kvBytes,
      promptPages,
      kvDtype: cache.dtype,
      tensorParallel: cache.tensorParallel,
    };
    return { pageBytes: roundUp(Math.max(16, kvBytes), alignment), tokens };
  });
  // A KV dtype that the user named is all that a quantisation file could have changed here.
  const warnings: Warning[] = shape.warning && !settings.kvDtype ? [shape.warning] : [];
  if (!shape.knownFamily) {
    const message = `no rules are known for this model's type; check that ${cache.bytesPerToken} KV bytes a token is right`;
    warnings.push({ code: "unknown-model", message });
  }
  if (cache.windows.length > 0 || cache.stateBytes > 0) {
    const prompt =
      "the prompt's time counts only the window of a sliding layer, and the state of a linear one";
    warnings.push({
      code: "hybrid-layers",
      message: `tokens/s counts whole pages, while ${prompt}, so the two need not agree`,
    });
  }
  if (cache.tensorParallel > 1) {
    const message = `the token figures are for one rank with the storage to itself; ${cache.tensorParallel} ranks that share it divide the rate between them`;
    warnings.push({ code: "one-rank", message });
  }
  return { kinds, warnings };
}

import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, relative, resolve } from "node:path";
import { codeOf, messageOf } from "@llmkit/core";
import type { Engine } from "@llmkit/launcher";
import { parseDocument } from "yaml";
import { CaptureError, invalidOption, unknownName } from "../error.js";
import { builtInPath, builtInSuites } from "./file.js";

export interface StarterOptions {
  /** A built-in suite to copy, in place of the starter. */
  from?: string;
  /** Default `llama-server`. */
  engine?: Engine;
  model?: string;
}

// What each engine needs to report its cached tokens and its metrics.
const reportingFlags: Record<Engine, string> = {
  sglang: "--enable-cache-report --enable-metrics",
  ktransformers: "--enable-cache-report --enable-metrics",
  vllm: "--enable-prompt-tokens-details",
  "llama-server": "--ctx-size 8192 --parallel 2 --metrics",
};

/** Writes a suite to edit. An existing file is never replaced. */
export async function writeStarterSuite(path: string, options: StarterOptions = {}): Promise<void> {
  const { from, engine = "llama-server", model } = options;
  if (from !== undefined && !builtInSuites.includes(from))
    throw invalidOption("from", unknownName("built-in suite", from, builtInSuites));
  if (from !== undefined && options.engine)
    throw invalidOption("engine", "a built-in suite has its own engine");
  if (!Object.hasOwn(reportingFlags, engine))
    throw invalidOption("engine", unknownName("engine", engine, Object.keys(reportingFlags)));

  const document = parseDocument(await readFile(builtInPath(from ?? "starter"), "utf8"));
  if (from === undefined) {
    document.set("engine", engine);
    document.set("flags", reportingFlags[engine]);
    document.set("model", engine === "llama-server" ? "model.gguf" : "Qwen/Qwen3-8B");
  }
  // The paths in a suite start at its own folder.
  const isNearby = model !== undefined && !isAbsolute(model) && existsSync(model);
  if (model !== undefined) document.set("model", isNearby ? relative(dirname(path), model) : model);
  const text = document.toString({ lineWidth: 110, flowCollectionPadding: false });
  await writeFile(path, text, { flag: "wx" }).catch((cause) => {
    const reason = codeOf(cause) === "EEXIST" ? "it exists; name another file" : messageOf(cause);
    throw new CaptureError("unwritable", `cannot write ${resolve(path)}: ${reason}`, { cause });
  });
}

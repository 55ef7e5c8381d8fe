import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, relative, resolve } from "node:path";
import { checkOptions, codeOf, messageOf } from "@llmkit/core";
import { findLaunchableEngine } from "@llmkit/engines";
import { parseDocument } from "yaml";
import { CaptureError } from "../error.js";
import { DEFAULT_STARTER_ENGINE, starterOptions } from "../option-table.js";
import type { StarterOptions } from "../options.js";
import { builtInPath } from "./file.js";

/** Writes a suite to edit. An existing file is never replaced. */
export async function writeStarterSuite(path: string, options: StarterOptions = {}): Promise<void> {
  const { from, engine, model } = checkOptions(starterOptions, options, CaptureError);
  if (from !== undefined && engine !== undefined) {
    throw CaptureError.blameOption("engine", "a built-in suite has its own engine");
  }
  const document = parseDocument(await readFile(builtInPath(from ?? "starter"), "utf8"));
  if (from === undefined) {
    const { name, launch } = findLaunchableEngine(engine ?? DEFAULT_STARTER_ENGINE);
    document.set("engine", name);
    document.set("flags", launch.reportingFlags);
    document.set("model", launch.exampleModel);
  }
  if (model !== undefined) {
    // The paths in a suite start at its own folder.
    const isRelativePath = !isAbsolute(model) && existsSync(model);
    document.set("model", isRelativePath ? relative(dirname(path), model) : model);
  }
  const text = document.toString({ lineWidth: 110, flowCollectionPadding: false });
  await writeFile(path, text, { flag: "wx" }).catch((cause) => {
    const reason = codeOf(cause) === "EEXIST" ? "it exists; name another file" : messageOf(cause);
    throw new CaptureError("unwritable", `cannot write ${resolve(path)}: ${reason}`, { cause });
  });
}

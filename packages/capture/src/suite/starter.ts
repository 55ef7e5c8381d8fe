import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, relative, resolve } from "node:path";
import { checkOptions, codeOf, messageOf } from "@llmkit/core";
import { findLaunchableEngine, type LaunchableEngine } from "@llmkit/engines";
import { type Document, isSeq, parseDocument } from "yaml";
import { CaptureError } from "../error.js";
import { starterOptions } from "../option-table.js";
import type { StarterOptions } from "../options.js";
import { chooseEngine } from "./choose-engine.js";
import { builtInPath } from "./file.js";

/** An engine that reports neither metrics nor cached tokens can serve neither of these. */
const REPORTING_CLIENTS = ["metrics", "cache-experiment"];

/** Writes a suite to edit. An existing file is never replaced. */
export async function writeStarterSuite(path: string, options: StarterOptions = {}): Promise<void> {
  const { from, engine, model } = checkOptions(starterOptions, options, CaptureError);
  if (from !== undefined && engine !== undefined) {
    throw CaptureError.blameOption("engine", "a built-in suite has its own engine");
  }
  const document = parseDocument(await readFile(builtInPath(from ?? "starter"), "utf8"));
  if (from === undefined) {
    fillInEngine(document, engine ? findLaunchableEngine(engine) : chooseEngine(model));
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

function fillInEngine(document: Document, { name, launch }: LaunchableEngine): void {
  document.set("engine", name);
  document.set("model", launch.exampleModel);
  if (launch.reportingFlags) {
    document.set("flags", launch.reportingFlags);
    return;
  }
  document.delete("flags");
  const clients = document.getIn(["experiments", 0, "clients"]);
  if (isSeq(clients))
    clients.items = clients.items.filter((client) => !REPORTING_CLIENTS.includes(String(client)));
}

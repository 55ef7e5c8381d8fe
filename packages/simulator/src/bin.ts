#!/usr/bin/env node
import { messageOf } from "@llmkit/core";
import { helpText, inFlagTerms, parseFlags } from "./command/flags.js";
import { SimulatorError } from "./error.js";
import { startSimulator } from "./start.js";
import { packageVersion } from "./version.js";

const exitCodes = { done: 0, failed: 1, usage: 2, interrupted: 130 };

/** What SGLang prints once it serves. Launchers wait for this line. */
const READY_LINE = "The server is fired up and ready to roll!";

async function main(args: string[]): Promise<number> {
  const { options, help, version } = parseFlags(args);
  if (help || version) {
    process.stdout.write(help ? helpText() : `${packageVersion()}\n`);
    return exitCodes.done;
  }
  const stopped = new Promise<number>((stop) => {
    process.on("SIGINT", () => stop(exitCodes.interrupted));
    process.on("SIGTERM", () => stop(exitCodes.done));
  });
  const { url, close } = await startSimulator(options);
  process.stdout.write(`Simulator running on ${url}\n${READY_LINE}\n`);
  const exitCode = await stopped;
  await close();
  return exitCode;
}

const args = process.argv.slice(2);
// A reader that leaves after the ready line must not end the server.
process.stdout.on("error", () => undefined);
try {
  process.exitCode = await main(args);
} catch (error) {
  const isOurs = error instanceof SimulatorError;
  process.stderr.write(`llmkit-simulator: ${isOurs ? inFlagTerms(error) : messageOf(error)}\n`);
  if (args.includes("--verbose") && error instanceof Error) process.stderr.write(`${error.stack}\n`);
  process.exitCode = isOurs && error.kind === "usage" ? exitCodes.usage : exitCodes.failed;
}

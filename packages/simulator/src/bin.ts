#!/usr/bin/env node
import { messageOf } from "@llmkit/core";
import { helpText, inFlagTerms, parseFlags } from "./command/flags.js";
import { SimulatorError } from "./error.js";
import { packageVersion } from "./http/info-routes.js";
import { startSimulator } from "./start.js";

async function main(args: string[]): Promise<number> {
  const { options, help, version } = parseFlags(args);
  if (help || version) {
    process.stdout.write(help ? helpText() : `${packageVersion()}\n`);
    return 0;
  }
  const stopped = new Promise<number>((stop) =>
    process.on("SIGINT", () => stop(130)).on("SIGTERM", () => stop(0)),
  );
  const { url, close } = await startSimulator(options);
  // The second line is SGLang's, which launchers wait for.
  process.stdout.write(`Simulator running on ${url}\nThe server is fired up and ready to roll!\n`);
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
  const ours = error instanceof SimulatorError;
  process.stderr.write(`llmkit-simulator: ${ours ? inFlagTerms(error) : messageOf(error)}\n`);
  if (args.includes("--verbose") && error instanceof Error) process.stderr.write(`${error.stack}\n`);
  process.exitCode = ours && error.code === "invalid-option" ? 2 : 1;
}

// Turns the command's own flags into the library options that they stand for.
import { isIPv6 } from "node:net";
import { FlagError, UsageError } from "@llmkit/cli-kit";
import { checkOptions } from "@llmkit/core";
import { engineOfBackend } from "@llmkit/engines";
import type { ServingBenchmarkOptions } from "@llmkit/load";
import { DEFAULT_PORT } from "@llmkit/load/option-table";
import { type CommandOptions, serverFlags } from "./flags.js";

export function libraryOptionsOf(options: CommandOptions): ServingBenchmarkOptions {
  refuseConflicts(options);
  return {
    ...options,
    baseUrl: options.baseUrl ?? urlOfHostAndPort(options),
    inheritedApiKey: process.env.OPENAI_API_KEY,
    nonce: options.reusePrompts ? false : options.nonce,
    // SGLang's formats count the replies' tokens again.
    keepText: Boolean(options.sglangTable || options.outputFile),
  };
}

function refuseConflicts(options: CommandOptions): void {
  if (options.nonce && options.reusePrompts) {
    throw new UsageError("give --nonce or --reuse-prompts, not both");
  }
  if (options.outputDetails && !options.outputFile) {
    throw new UsageError("--output-details needs --output-file");
  }

  const hasHostOrPort = options.host !== undefined || options.port !== undefined;
  if (options.simulate && (options.baseUrl || hasHostOrPort)) {
    throw new UsageError("--simulate starts its own server, so it takes no --base-url, --host or --port");
  }
  if (options.baseUrl && hasHostOrPort) {
    throw new UsageError("give --base-url, or --host and --port, not both");
  }

  const shapesArrivals = options.arrival !== undefined || options.burstiness !== undefined;
  if (shapesArrivals && !options.requestRate && !options.searchRate) {
    throw new UsageError("--arrival and --burstiness need a --request-rate");
  }
}

function urlOfHostAndPort(options: CommandOptions): string {
  const { host, port } = checkOptions(serverFlags, options, FlagError);
  const defaultPort = engineOfBackend(options.backend)?.defaultPort ?? DEFAULT_PORT;
  return `http://${isIPv6(host) ? `[${host}]` : host}:${port ?? defaultPort}`;
}

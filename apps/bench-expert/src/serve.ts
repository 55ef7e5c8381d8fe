import { setTimeout } from "node:timers/promises";
import { type CommandContext, exitCodes, runTool, UsageError } from "@llmkit/cli-kit";
import {
  type ExpertServerOptions,
  expertServerResult,
  planExpertServer,
  startExpertServer,
} from "@llmkit/expert";
import type { ResultDocument } from "@llmkit/results";
import type { CommandOptions } from "./flags.js";
import { serverLines, serverPlanLine, statusLine } from "./summary.js";

const STATUS_INTERVAL_MS = 1000;

/** `--mode server`: serves until a signal stops it, then reports what it served. */
export async function serve(given: CommandOptions, context: CommandContext): Promise<number> {
  const { signal, flagLabels } = context;
  const options: ExpertServerOptions = {
    ...given,
    hiddenSize: onlyValue(flagLabels.hiddenSize, given.hiddenSize),
    intermediateSize: onlyValue(flagLabels.intermediateSize, given.intermediateSize),
    dtype: onlyValue(flagLabels.dtype, given.dtype),
    weightFormat: onlyValue(flagLabels.weightFormat, given.weightFormat),
    computeThreads: onlyValue(flagLabels.computeThreads, given.computeThreads),
    signal,
  };
  const exitCode = await runTool(context, {
    dryRun: {
      plan: async () => [{ name: "server", ...(await planExpertServer(options)) }],
      lines: (plan) => plan.map(serverPlanLine),
    },
    run: () => serveUntilStopped(options, context),
    caseLines: (document) => serverLines(document.cases[0]),
  });
  // SIGTERM is how a supervisor ends a server that did its job, so only another signal counts as an interruption.
  const wasInterrupted = signal.aborted && signal.reason !== "SIGTERM";
  return exitCode === exitCodes.done && wasInterrupted ? exitCodes.interrupted : exitCode;
}

async function serveUntilStopped(
  options: ExpertServerOptions,
  { terminal, signal }: CommandContext,
): Promise<ResultDocument> {
  terminal.note("Starting server...");
  const onLoad = (done: number, total: number): void => {
    if (total > 1) terminal.progress("loading experts", done, total);
  };
  const server = await startExpertServer({ ...options, onLoad });
  try {
    const { backend, kernel, device, warnings } = server.info;
    for (const { message } of warnings) terminal.note(`warning: ${message}`);
    terminal.note(`Server started on port ${server.port} (${server.host}; ${backend}, ${kernel}, ${device})`);
    if (server.metricsPort) terminal.note(`Metrics on port ${server.metricsPort}, at /metrics`);
    terminal.note("Server running. Press Ctrl+C to stop.");
    while (!signal.aborted && !server.failure) {
      terminal.status(statusLine(server.stats()));
      // An abort only ends the wait early.
      await setTimeout(STATUS_INTERVAL_MS, undefined, { signal }).catch(() => undefined);
    }
    terminal.note("Stopping server...");
  } finally {
    await server.close();
  }
  return expertServerResult(server);
}

function onlyValue<Value>(flag: string, values: Value[] | undefined): Value | undefined {
  if (values && values.length > 1) {
    throw new UsageError(`a server runs one set-up, so ${flag} takes one value`);
  }
  return values?.[0];
}

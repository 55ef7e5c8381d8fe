import { setTimeout } from "node:timers/promises";
import { type CommandContext, exitCodes, formatBytes, openSink, UsageError } from "@llmkit/cli-kit";
import { expertServerResult, planExpertBenchmark, startExpertServer } from "@llmkit/expert";
import { commonOptions, type Flags } from "./flags.js";
import { serverLines, statusLine } from "./summary.js";

/** `--mode server`: serves until a signal stops it, then reports what it served. */
export async function serve(args: Flags, { terminal, signal }: CommandContext): Promise<number> {
  const options = {
    ...commonOptions(args),
    hiddenSize: single("hidden-size", args["hidden-size"]),
    intermediateSize: single("intermediate-size", args["intermediate-size"]),
    dtype: single("dtype", args.dtype),
  };
  const sink = await openSink(args, terminal, { showCase: (document) => serverLines(document.cases[0]) });
  if (args["dry-run"]) {
    const [{ hiddenSize, intermediateSize, dtype, memoryBytes }] = planExpertBenchmark({
      ...options,
      batchSize: 1,
    });
    const plan = [{ name: "server", hiddenSize, intermediateSize, dtype, memoryBytes }];
    const line = `Would serve a ${hiddenSize} x ${intermediateSize} ${dtype} expert in about ${formatBytes(memoryBytes)}.`;
    terminal.write(`${args.json ? JSON.stringify({ plan }, null, 2) : line}\n`);
    return exitCodes.done;
  }

  terminal.note("Starting server...");
  const server = await startExpertServer({ ...options, signal });
  try {
    const { backend, kernel, device } = server.info;
    for (const { message } of server.info.warnings) terminal.note(`warning: ${message}`);
    terminal.note(`Server started on port ${server.port} (${server.host}; ${backend}, ${kernel}, ${device})`);
    terminal.note("Server running. Press Ctrl+C to stop.");
    while (!signal.aborted && !server.failure) {
      terminal.status(statusLine(server.stats()));
      await setTimeout(1000, undefined, { signal }).catch(() => undefined);
    }
    terminal.note("Stopping server...");
  } finally {
    await server.close();
  }
  const exitCode = await sink.finish(await expertServerResult(server));
  // SIGTERM is how a supervisor ends a server that did its job.
  return signal.reason === "SIGTERM" || exitCode !== exitCodes.done ? exitCode : exitCodes.interrupted;
}

function single<Value>(flag: string, values: Value[] | undefined): Value | undefined {
  if (values && values.length > 1)
    throw new UsageError(`a server holds one expert, so --${flag} takes one value`);
  return values?.[0];
}

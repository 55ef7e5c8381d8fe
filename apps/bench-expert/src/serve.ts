import { setTimeout } from "node:timers/promises";
import { type CommandContext, exitCodes, openSink, UsageError } from "@llmkit/cli-kit";
import { expertServerResult, planExpertServer, startExpertServer } from "@llmkit/expert";
import { commonOptions, type Flags } from "./flags.js";
import { serverLines, serverPlanLine, statusLine } from "./summary.js";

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
    const planned = await planExpertServer({ ...options, signal });
    const plan = [{ name: "server", ...planned }];
    if (args.json) terminal.writeJson({ plan });
    else terminal.print([serverPlanLine(planned)]);
    return exitCodes.done;
  }

  terminal.note("Starting server...");
  const onLoad = (done: number, total: number): void =>
    void (total > 1 && terminal.progress("loading experts", done, total));
  const server = await startExpertServer({ ...options, signal, onLoad });
  try {
    const { backend, kernel, device } = server.info;
    for (const { message } of server.info.warnings) terminal.note(`warning: ${message}`);
    terminal.note(`Server started on port ${server.port} (${server.host}; ${backend}, ${kernel}, ${device})`);
    if (server.metricsPort) terminal.note(`Metrics on port ${server.metricsPort}, at /metrics`);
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
    throw new UsageError(`a server holds experts of one kind, so --${flag} takes one value`);
  return values?.[0];
}

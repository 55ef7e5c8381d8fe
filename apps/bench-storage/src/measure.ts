import { exitCodes, openSink, path, type RankContext, rankPath, UsageError } from "@llmkit/cli-kit";
import { planStorageBenchmark, runStorageBenchmark, type StorageBenchmarkOptions } from "@llmkit/storage";
import { type Flags, flagNames } from "./flags.js";
import { caseLines, endLines, planLines } from "./summary.js";

const doing = {
  test: "testing",
  fill: "filling the file",
  "warm-up": "warming up",
  write: "writing",
  read: "reading",
  mixed: "reading and writing",
  flush: "flushing",
};

export async function measure(
  args: Flags,
  { terminal, signal, ranks, onError }: RankContext,
): Promise<number> {
  const { overwrite, preset, workload, entries, numjobs, warmup, iterations, engine, direct, checksums } =
    args;
  const options: StorageBenchmarkOptions = {
    ...{
      overwrite,
      preset,
      workload,
      entries,
      numjobs,
      warmup,
      iterations,
      engine,
      direct,
      checksums,
      signal,
      ranks,
    },
    path: args.path ?? path.parse("."),
    sizeBytes: args["file-size"],
    pageBytes: args["page-size"],
    durationMs: args.duration,
    readPercent: args["read-percent"],
    verifyPercent: args["verify-percent"],
    usrbioLibrary: args["usrbio-library"],
    timeoutMs: args.timeout,
    model: args.model,
    tokensPerPage: args["tokens-per-page"],
    kvDtype: args["kv-dtype"],
    tensorParallel: args["tensor-parallel-size"],
    promptTokens: args["prompt-tokens"],
    seed: args.seed,
    repeat: args.repeat,
  };
  const ownPath = ranks && args.path ? rankPath(args.path, ranks.rankInfo.rank) : args.path;
  if (args.output && args.output === ownPath) throw new UsageError("--output must not be the same as --path");
  const sink = await openSink({ ...args, onError }, terminal, {
    flagNames,
    showCase: (document, index) => caseLines(document.cases[index]),
    showEnd: endLines,
  });
  if (args["dry-run"]) {
    const plan = await planStorageBenchmark(options);
    if (args.json) terminal.writeJson({ plan });
    else terminal.print(planLines(plan));
    return exitCodes.done;
  }
  const document = await runStorageBenchmark({
    ...options,
    onCase: sink.update,
    onProgress({ case: name, phase, share }) {
      if (share === 0) terminal.note(`${name}: ${doing[phase]}...`);
      if (share === 0 || share >= 0.01) terminal.progress(doing[phase], Math.floor(100 * share), 100);
    },
  });
  return sink.finish(document);
}

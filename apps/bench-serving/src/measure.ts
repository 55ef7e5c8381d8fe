import {
  exitCodes,
  openLineFile,
  openSink,
  type RankContext,
  rankPath,
  type Terminal,
} from "@llmkit/cli-kit";
import {
  formatSglangTable,
  planServingBenchmark,
  type RequestRecord,
  runServingBenchmark,
  type ServingProgress,
  toSglangRow,
} from "@llmkit/load";
import type { ResultDocument } from "@llmkit/results";
import { type Flags, flagNames } from "./flags.js";
import { toOptions } from "./options.js";
import { caseLines, planLines, sweepLines } from "./summary.js";

export async function measure(
  args: Flags,
  { terminal, signal, ranks, onError }: RankContext,
): Promise<number> {
  const options = { ...toOptions(args), ranks };
  const own = (path?: string): string | undefined =>
    ranks && path ? rankPath(path, ranks.rankInfo.rank) : path;
  const ownArgs = { ...args, records: own(args.records), "output-file": own(args["output-file"]) };
  const plan = planServingBenchmark(options);
  const showCase = args["sglang-table"]
    ? sglangTables
    : (document: ResultDocument, index: number) => caseLines(document.cases[index]);
  const sink = await openSink({ ...ownArgs, onError }, terminal, {
    flagNames,
    showCase,
    showEnd: ({ cases }) => sweepLines(cases),
  });
  const records = await openLineFile({ flag: "records", args: ownArgs, terminal }, "replace");
  const rows = await openLineFile({ flag: "output-file", args: ownArgs, terminal }, "append");
  if (args["dry-run"]) {
    if (args.json) terminal.writeJson({ plan });
    else terminal.print(planLines(plan, options));
    return exitCodes.done;
  }

  // The records of the case in progress, by repeat.
  let details: RequestRecord[][] = [];
  let appended = 0;
  const appendRows = (document: ResultDocument): void => {
    for (const result of document.cases.slice(appended).filter(({ metrics }) => metrics.duration_s)) {
      for (const repeat of result.repeats.keys()) {
        const row = toSglangRow(document, result, { repeat, records: details[repeat] });
        rows?.write(terminal.masker.maskData(row), result.metrics.completed?.value !== 0);
      }
    }
    appended = document.cases.length;
    details = [];
  };

  const simulator = args.simulate
    ? await (await import("@llmkit/simulator")).spawnSimulator({
        model: args["served-model-name"] ?? args.model,
      })
    : undefined;
  const document = await runServingBenchmark({
    ...options,
    baseUrl: simulator?.url ?? options.baseUrl,
    signal,
    onProgress: progressShower(terminal),
    onRecord(record, where) {
      records?.write({ ...where, ...record }, record.failure === undefined);
      if (!args["output-details"]) return;
      details[where.repeat] ??= [];
      details[where.repeat].push(record);
    },
    onCase(soFar) {
      appendRows(soFar);
      return sink.update(soFar);
    },
  }).finally(() => simulator?.close());
  appendRows(document);
  const exitCode = await sink.finish(document);
  await Promise.all([records?.close(), rows?.close()]);
  return exitCode;
}

function sglangTables(document: ResultDocument, index: number): string[] {
  const result = document.cases[index];
  if (!result.metrics.duration_s) return caseLines(result);
  return result.repeats.flatMap((_, repeat) => [
    "",
    ...formatSglangTable(toSglangRow(document, result, { repeat })),
  ]);
}

function progressShower(terminal: Terminal): (progress: ServingProgress) => void {
  let current = "";
  return (progress) => {
    if (progress.phase === "probing") terminal.note(`Probing ${progress.url}...`);
    if (progress.phase !== "measuring") return;
    const { done, total, elapsedMs, durationMs } = progress;
    const label = progress.repeat === 0 ? progress.case : `${progress.case}, repeat ${progress.repeat + 1}`;
    if (label !== current) terminal.note(`Running ${label}...`);
    current = label;
    if (total !== undefined) terminal.progress(label, done, total);
    else if (durationMs === undefined) terminal.status(`${label}: ${Math.floor(done / 100) * 100}+ done`);
    else
      terminal.progress(
        `${label}, seconds`,
        Math.floor(Math.min(elapsedMs, durationMs) / 1000),
        Math.ceil(durationMs / 1000),
      );
  };
}

// The two outputs that are written line by line during a run: --records, and SGLang's --output-file.
import { openLineFile, type RankedContext } from "@llmkit/cli-kit";
import { type RequestRecord, toSglangRow } from "@llmkit/load";
import { rankPath } from "@llmkit/ranks";
import type { ResultDocument } from "@llmkit/results";
import type { CommandOptions } from "./flags.js";

export interface LineOutputs {
  addRecord(record: RequestRecord, where: { case: string; repeat: number }): void;
  /** Appends SGLang's line for each repeat of the cases that are new in `document`. */
  addCases(document: ResultDocument): void;
  /** Throws if any line was not written. */
  close(): Promise<void>;
}

/** Each rank writes files of its own, as `withRanks` arranges for --output. */
function ownPath(path: string | undefined, { ranks }: RankedContext): string | undefined {
  return path && ranks ? rankPath(path, ranks.rankInfo.rank) : path;
}

/** Names this rank's own files among the flags, against which every output is checked. */
export function withRankFiles(options: CommandOptions, context: RankedContext): RankedContext {
  const flags = {
    ...context.flags,
    records: ownPath(options.records, context),
    "output-file": ownPath(options.outputFile, context),
  };
  return { ...context, flags };
}

/** Checks both paths now, and touches neither file before its first line. */
export async function openLineOutputs(
  { records, outputFile, outputDetails }: CommandOptions,
  context: RankedContext,
): Promise<LineOutputs> {
  const { terminal } = context;
  const recordFile = await openLineFile(
    context,
    { flag: "records", path: ownPath(records, context) },
    "replace",
  );
  const sglangFile = await openLineFile(
    context,
    { flag: "output-file", path: ownPath(outputFile, context) },
    "append",
  );
  /** For --output-details: the records of the case in progress, by repeat. */
  let recordsByRepeat: RequestRecord[][] = [];
  let writtenCases = 0;

  return {
    addRecord(record, where) {
      recordFile?.write({ ...where, ...record }, record.failure === undefined);
      if (!outputDetails) return;
      recordsByRepeat[where.repeat] ??= [];
      recordsByRepeat[where.repeat].push(record);
    },
    addCases(document) {
      // A failed probe and a search's answer are cases too, but they have no load to report.
      const loads = document.cases.slice(writtenCases).filter(({ metrics }) => metrics.duration_s);
      for (const result of loads) {
        const isWorthKeeping = result.metrics.completed?.value !== 0;
        for (const repeat of result.repeats.keys()) {
          const row = toSglangRow(document, result, { repeat, records: recordsByRepeat[repeat] });
          sglangFile?.write(terminal.masker.maskData(row), isWorthKeeping);
        }
      }
      writtenCases = document.cases.length;
      recordsByRepeat = [];
    },
    async close() {
      await Promise.all([recordFile?.close(), sglangFile?.close()]);
    },
  };
}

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

/** Gives each rank files of its own, as `withRanks` does for --output. */
export function withRankFiles(options: CommandOptions, context: RankedContext): RankedContext {
  if (!context.ranks) return context;
  const { rank } = context.ranks.rankInfo;
  const flags = {
    ...context.flags,
    records: options.records && rankPath(options.records, rank),
    "output-file": options.outputFile && rankPath(options.outputFile, rank),
  };
  return { ...context, flags };
}

/** Checks both paths now, and touches neither file before its first line. */
export async function openLineOutputs(
  { outputDetails }: CommandOptions,
  { terminal, flags }: RankedContext,
): Promise<LineOutputs> {
  const recordFile = await openLineFile({ flag: "records", args: flags, terminal }, "replace");
  const sglangFile = await openLineFile({ flag: "output-file", args: flags, terminal }, "append");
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

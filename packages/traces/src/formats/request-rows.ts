// The formats that have one request a row, in the order of their times. They are read a row at a time.
import { basename } from "node:path";
import { LeftOutRows } from "@llmkit/core";
import { DEFAULT_BLOCK_TOKENS, type TimeUnit, type TraceFormat } from "../option-table.js";
import { checkHashes, prefixIdsOf } from "../prefix-ids.js";
import { RowFields } from "../rows/fields.js";
import { badFile, badRow } from "../rows/row.js";
import { readRows } from "../rows/rows.js";
import { MS_PER_UNIT, type TimeForm, timeFormOf, timestampOf, timeUnitOf } from "../time.js";
import type { Trace, TraceOptions, TraceRequest } from "../types.js";
import { checkUsualBlockSize } from "./block-size.js";
import { FAILED } from "./conversations.js";

export type RowFormat = Exclude<TraceFormat, "weka" | "tracelab">;

interface Conventions {
  timeUnit?: TimeUnit;
  blockTokens?: number;
  /** Whether a reply of no tokens marks a failed request. Elsewhere it may be a request that only prefills. */
  isEmptyReplyFailure?: boolean;
}

/** From each publisher's README. Azure's times are dates. */
const CONVENTIONS: Record<RowFormat, Conventions> = {
  mooncake: { timeUnit: "ms" },
  azure: {},
  burstgpt: { timeUnit: "s", isEmptyReplyFailure: true },
  "qwen-bailian": { timeUnit: "s", blockTokens: 16 },
  table: { isEmptyReplyFailure: true },
};

interface Layout {
  timeForm: TimeForm;
  msPerUnit: number;
  blockTokens: number;
  isEmptyReplyFailure?: boolean;
}

/** `start` holds the file's first rows. */
export function openRequestRows(format: RowFormat, start: RowFields[], options: TraceOptions): Trace {
  const { path } = start[0].row;
  const conventions = CONVENTIONS[format];
  // A file that is no trace is named as such before its time unit is asked for.
  lengthsOf(start[0]);
  const timeForm = timeFormOf(start);
  const timeUnit =
    timeForm === "date"
      ? undefined
      : (options.traceTimeUnit ?? timeUnitOf(start, conventions.timeUnit, options.slowdownFactor));
  const layout: Layout = {
    timeForm,
    msPerUnit: MS_PER_UNIT[timeUnit ?? "ms"],
    blockTokens: options.traceBlockSize ?? conventions.blockTokens ?? DEFAULT_BLOCK_TOKENS,
    isEmptyReplyFailure: conventions.isEmptyReplyFailure,
  };
  const readEarlyRow = requestReader(layout);
  const earlyRequests = start.map(readEarlyRow).filter((request) => request !== undefined);
  if (options.traceBlockSize === undefined) checkUsualBlockSize(path, earlyRequests, layout.blockTokens);

  let fullest = new LeftOutRows(basename(path));
  return {
    format,
    blockTokens: start.some((fields) => fields.get("hashIds")) ? layout.blockTokens : undefined,
    timeUnit,
    msPerTimeUnit: layout.msPerUnit,
    async *requests() {
      const leftOut = new LeftOutRows(basename(path));
      const read = requestReader(layout);
      let isEmpty = true;
      for await (const row of readRows(path, options.signal, leftOut)) {
        const request = read(new RowFields(row));
        if (!request) leftOut.addMany(1, [row], FAILED);
        if (leftOut !== fullest && leftOut.count >= fullest.count) fullest = leftOut;
        if (!request) continue;
        isEmpty = false;
        yield request;
      }
      if (isEmpty) throw badFile(path, `no row can be used (${leftOut.describe()})`);
    },
    warnings: () => fullest.warnings(),
  };
}

function lengthsOf(fields: RowFields): { inputLength: number; outputLength: number } {
  const inputLength = fields.tokens("inputLength", 0);
  if (inputLength === undefined) throw fields.missing("inputLength", "input_length");
  const outputLength = fields.tokens("replyLength", 0);
  if (outputLength === undefined) throw fields.missing("replyLength", "output_length");
  return { inputLength, outputLength };
}

/** Reads one pass's rows. The row of a failed request gives undefined. */
function requestReader(layout: Layout): (fields: RowFields) => TraceRequest | undefined {
  let first: number | undefined;
  let previous = Number.NEGATIVE_INFINITY;
  return (fields) => {
    const { inputLength, outputLength } = lengthsOf(fields);
    if (outputLength === 0 && (layout.isEmptyReplyFailure || inputLength === 0)) return undefined;

    const timestamp = timestampOf(fields, layout.timeForm);
    if (timestamp < previous) {
      throw badRow(
        fields.row,
        `the timestamp goes back from ${previous} to ${timestamp}; sort the trace by it`,
      );
    }
    previous = timestamp;
    first ??= timestamp;

    const hashes = fields.list("hashIds")?.value ?? [];
    checkHashes(fields.row, hashes, inputLength, layout.blockTokens);
    const sinceStartMs = (timestamp - first) * layout.msPerUnit;
    return { sinceStartMs, inputLength, outputLength, hashIds: prefixIdsOf(hashes) };
  };
}

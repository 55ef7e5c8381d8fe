// The workload `mooncake`: replays a trace's times and lengths. Each of a row's `hash_ids` stands for one block of its
// prompt. A block's words come from its hash alone, so equal hashes give equal blocks and nothing has to be remembered.
import { basename } from "node:path";
import { type LeftOutRows, streamKey } from "@llmkit/core";
import { badRow, type DatasetRow, RowFields, readRows } from "@llmkit/traces/rows";
import { mooncakeOptions } from "../option-table.js";
import { Stream, textKey } from "./draws.js";
import { checkMilliseconds, timestampOf } from "./files/timestamp.js";
import { type FileWorkloadSettings, workloadParams } from "./options.js";
import { openPromptMaker, type Segment } from "./prompts.js";
import type { LoadJob, Workload, WorkloadContext } from "./types.js";

export type BlockHash = number | string;

export interface TraceRequest {
  /** The time since the trace's first row. */
  sinceStartMs: number;
  inputLength: number;
  outputLength: number;
  hashIds: BlockHash[];
}

export interface TraceFormat {
  mooncakeBlockSize: number;
  mooncakeSlowdownFactor: number;
}

/** A trace's requests, with the file's own times. Lines that are no rows go to `leftOut`. */
export async function* readTrace(
  path: string,
  format: TraceFormat,
  { signal, leftOut }: { signal?: AbortSignal; leftOut?: LeftOutRows } = {},
): AsyncGenerator<TraceRequest> {
  const readRequest = traceReader(format);
  for await (const row of readRows(path, signal, leftOut)) yield readRequest(row);
}

export async function openMooncake(
  settings: FileWorkloadSettings,
  context: WorkloadContext,
): Promise<Workload> {
  const { datasetPath, mooncakeBlockSize, mooncakeSlowdownFactor } = settings;
  const maker = await openPromptMaker(settings, context);
  return {
    params: { ...workloadParams(mooncakeOptions, settings), datasetFile: basename(datasetPath) },
    timed: true,
    sharesPrefixes: true,
    async *jobs(nonce: string): AsyncGenerator<LoadJob> {
      const sharedKey = textKey(streamKey(context.seed, Stream.sharedWords), nonce);
      const ownKey = textKey(streamKey(context.seed, Stream.ownWords), nonce);
      let index = 0;
      for await (const request of readTrace(datasetPath, settings, context)) {
        const { sinceStartMs, inputLength, outputLength, hashIds } = request;
        let tokensLeft = Math.max(1, inputLength - maker.overhead);
        const segments: Segment[] = [];
        for (const hash of hashIds) {
          const tokens = Math.min(tokensLeft, mooncakeBlockSize);
          segments.push({ key: blockKey(hash, sharedKey), tokens });
          tokensLeft -= tokens;
        }
        // What the hashes do not cover is this request's own.
        segments.push({ key: streamKey(ownKey, index), tokens: tokensLeft });
        index++;
        yield {
          turns: [{ ...maker.make(segments), maxTokens: Math.max(1, outputLength) }],
          atMs: sinceStartMs * mooncakeSlowdownFactor,
        };
      }
    },
  };
}

function blockKey(hash: BlockHash, sharedKey: number): number {
  return Number.isSafeInteger(hash) ? streamKey(Number(hash), sharedKey) : textKey(sharedKey, String(hash));
}

/** Reads one trace's rows, which must come in order. */
export function traceReader(settings: TraceFormat): (row: DatasetRow) => TraceRequest {
  let firstTimestamp: number | undefined;
  let previous = Number.NEGATIVE_INFINITY;
  return (row) => {
    const fields = new RowFields(row);
    const inputLength = fields.tokens("inputLength", 0);
    if (inputLength === undefined) throw fields.missing("inputLength", "input_length");
    const outputLength = fields.tokens("outputLength", 0);
    if (outputLength === undefined) throw fields.missing("outputLength", "output_length");

    const timestamp = timestampOf(fields);
    if (timestamp < previous) {
      throw badRow(row, `the timestamp goes back from ${previous} to ${timestamp}; sort the trace by it`);
    }
    previous = timestamp;
    // A user who gives a slowdown factor may be converting another unit with it.
    if (firstTimestamp === undefined && settings.mooncakeSlowdownFactor === 1) checkMilliseconds(fields);
    firstTimestamp ??= timestamp;

    const hashIds = hashIdsOf(fields, inputLength, settings.mooncakeBlockSize);
    return { sinceStartMs: timestamp - firstTimestamp, inputLength, outputLength, hashIds };
  };
}

function hashIdsOf(fields: RowFields, inputLength: number, blockSize: number): BlockHash[] {
  const hashIds = fields.list("hashIds")?.value ?? [];
  if (!hashIds.every((hash) => typeof hash === "number" || typeof hash === "string")) {
    throw badRow(fields.row, "hash_ids must be a list of numbers or strings");
  }
  // Only the last block may be partly filled.
  if ((hashIds.length - 1) * blockSize > inputLength) {
    const blocks = `${hashIds.length} hash_ids of ${blockSize} tokens`;
    throw badRow(fields.row, `${blocks} are too many for ${inputLength} tokens; give the trace's block size`);
  }
  return hashIds;
}

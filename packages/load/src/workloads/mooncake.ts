import { basename } from "node:path";
import { streamKey } from "@llmkit/core";
import { Stream, textKey } from "./draws.js";
import { Fields } from "./files/fields.js";
import { badRow, type Row } from "./files/row.js";
import { readRows } from "./files/rows.js";
import { checkMilliseconds, timestampOf } from "./files/timestamp.js";
import { type FileSettings, paramsOf } from "./options.js";
import { openPromptMaker, type Segment } from "./prompts.js";
import type { Job, Workload, WorkloadContext } from "./types.js";

interface TraceRequest {
  /** From the trace's first row. */
  sinceStartMs: number;
  inputLength: number;
  outputLength: number;
  hashIds: (number | string)[];
}

/** Replays a trace's times and lengths. A block's words come from its hash alone, so nothing is remembered. */
export async function openMooncake(settings: FileSettings, context: WorkloadContext): Promise<Workload> {
  const { datasetPath, mooncakeBlockSize: blockSize, mooncakeSlowdownFactor } = settings;
  const maker = await openPromptMaker(settings, context);
  return {
    params: {
      ...paramsOf(settings, "mooncakeSlowdownFactor", "mooncakeBlockSize"),
      datasetFile: basename(datasetPath),
    },
    timed: true,
    sharesPrefixes: true,
    async *jobs(nonce: string): AsyncGenerator<Job> {
      const sharedKey = textKey(streamKey(context.seed, Stream.sharedWords), nonce);
      const ownKey = textKey(streamKey(context.seed, Stream.ownWords), nonce);
      const read = traceReader(settings);
      let index = 0;
      for await (const row of readRows(datasetPath, context.signal, context.leftOut)) {
        const { sinceStartMs, inputLength, outputLength, hashIds } = read(row);
        let left = Math.max(1, inputLength - maker.overhead);
        const segments: Segment[] = [];
        for (const hash of hashIds) {
          const tokens = Math.min(left, blockSize);
          const key = Number.isSafeInteger(hash)
            ? streamKey(Number(hash), sharedKey)
            : textKey(sharedKey, `${hash}`);
          segments.push({ key, tokens });
          left -= tokens;
        }
        segments.push({ key: streamKey(ownKey, index++), tokens: left });
        yield {
          turns: [{ ...maker.make(segments), maxTokens: Math.max(1, outputLength) }],
          atMs: sinceStartMs * mooncakeSlowdownFactor,
        };
      }
    },
  };
}

/** Reads one trace's rows, which must come in order. */
export function traceReader(settings: FileSettings): (row: Row) => TraceRequest {
  const blockSize = settings.mooncakeBlockSize;
  let first: number | undefined;
  let previous = Number.NEGATIVE_INFINITY;
  return (row) => {
    const fields = new Fields(row);
    const inputLength = fields.tokens("inputLength", 0);
    if (inputLength === undefined) throw fields.missing("inputLength", "input_length");
    const outputLength = fields.tokens("outputLength", 0);
    if (outputLength === undefined) throw fields.missing("outputLength", "output_length");
    const timestamp = timestampOf(fields);
    if (timestamp < previous) {
      throw badRow(row, `the timestamp goes back from ${previous} to ${timestamp}; sort the trace by it`);
    }
    previous = timestamp;
    // A slowdown factor is how a user converts another unit.
    if (first === undefined && settings.mooncakeSlowdownFactor === 1) checkMilliseconds(fields);
    first ??= timestamp;

    const hashIds = fields.list("hashIds")?.value ?? [];
    if (!hashIds.every((hash) => typeof hash === "number" || typeof hash === "string")) {
      throw badRow(row, "hash_ids must be a list of numbers or strings");
    }
    if ((hashIds.length - 1) * blockSize > inputLength) {
      const blocks = `${hashIds.length} hash_ids of ${blockSize} tokens`;
      throw badRow(row, `${blocks} are too many for ${inputLength} tokens; give the trace's block size`);
    }
    return { sinceStartMs: timestamp - first, inputLength, outputLength, hashIds };
  };
}

import { streamKey } from "@llmkit/core";
import { indexAt, lengthAt, Stream, textKey } from "./draws.js";
import { paramsOf, type Settings } from "./options.js";
import { openPromptMaker } from "./prompts.js";
import { laterTurn } from "./random.js";
import type { Job, Turn, Workload, WorkloadContext } from "./types.js";

/** Groups of prompts that share a prefix. Each round has new prefixes, so a longer run hits the cache no more. */
export async function openSharedPrefix(settings: Settings, context: WorkloadContext): Promise<Workload> {
  const { gspNumGroups, gspPromptsPerGroup, gspRangeRatio, numTurns } = settings;
  const { seed } = context;
  const maker = await openPromptMaker(settings, context);
  const lengths = (stream: number, longest: number): ((index: number) => number) => {
    const key = streamKey(seed, stream);
    return (index) => lengthAt(key, index, longest, gspRangeRatio);
  };
  const prefixLength = lengths(Stream.prefixLength, settings.gspSystemPromptLen);
  const questionLength = lengths(Stream.inputLength, settings.gspQuestionLen);
  const outputLength = lengths(Stream.outputLength, settings.gspOutputLen);

  return {
    params: paramsOf(
      settings,
      "gspNumGroups",
      "gspPromptsPerGroup",
      "gspSystemPromptLen",
      "gspQuestionLen",
      "gspOutputLen",
      "gspRangeRatio",
    ),
    defaultCount: gspNumGroups * gspPromptsPerGroup,
    timed: false,
    sharesPrefixes: settings.gspSystemPromptLen > 0 || numTurns > 1,
    async *jobs(nonce, wanted): AsyncGenerator<Job> {
      const sharedKey = textKey(streamKey(seed, Stream.sharedWords), nonce);
      const ownKey = textKey(streamKey(seed, Stream.ownWords), nonce);
      let index = 0;
      for (const group of groupOrder(seed, gspNumGroups, gspPromptsPerGroup)) {
        if (wanted?.(index / numTurns) === false) {
          index += numTurns;
          yield { turns: [] };
          continue;
        }
        // The template is shared too, so it comes out of the prefix, and out of the question only after that.
        const shared = prefixLength(group) - maker.overhead;
        const first = maker.make([
          { key: streamKey(sharedKey, group), tokens: shared },
          { key: streamKey(ownKey, index), tokens: questionLength(index) + Math.min(0, shared) },
        ]);
        const turns: Turn[] = [{ ...first, maxTokens: outputLength(index) }];
        for (index++; turns.length < numTurns; index++) {
          turns.push(laterTurn(maker, streamKey(ownKey, index), questionLength(index), outputLength(index)));
        }
        yield { turns };
      }
    },
  };
}

/** Each group's number `perGroup` times, shuffled; then the next `groups` numbers, without end. */
function* groupOrder(seed: number, groups: number, perGroup: number): Generator<number> {
  const order = new Uint32Array(groups * perGroup).map((_, i) => i % groups);
  for (let round = 0; ; round++) {
    const key = streamKey(seed, Stream.order, round);
    for (let i = 0; i < order.length; i++) {
      const other = i + indexAt(key, i, order.length - i);
      [order[i], order[other]] = [order[other], order[i]];
      yield round * groups + order[i];
    }
  }
}

// The workload `generated-shared-prefix`: groups of prompts that share a prefix, in a shuffled order.
// Each round through the groups has new prefixes, so a longer run hits the cache no more often than a short one.
import { streamKey } from "@llmkit/core";
import { sharedPrefixOptions } from "../option-table.js";
import { indexAt, lengthAt, Stream, textKey } from "./draws.js";
import { type WorkloadSettings, workloadParams } from "./options.js";
import { laterTurn, openPromptMaker } from "./prompts.js";
import type { LoadJob, Turn, Workload, WorkloadContext } from "./types.js";

export async function openSharedPrefix(
  settings: WorkloadSettings,
  context: WorkloadContext,
): Promise<Workload> {
  const { gspNumGroups, gspPromptsPerGroup, gspRangeRatio, numTurns } = settings;
  const { seed } = context;
  const maker = await openPromptMaker(settings, context);
  const lengthsUpTo = (maxLength: number, stream: number): ((index: number) => number) => {
    const key = streamKey(seed, stream);
    return (index) => lengthAt(key, index, maxLength, gspRangeRatio);
  };
  const prefixLength = lengthsUpTo(settings.gspSystemPromptLen, Stream.prefixLength);
  const questionLength = lengthsUpTo(settings.gspQuestionLen, Stream.inputLength);
  const outputLength = lengthsUpTo(settings.gspOutputLen, Stream.outputLength);

  function turnsOf(job: number, group: number, sharedKey: number, ownKey: number): Turn[] {
    const first = job * numTurns;
    // The template is shared too, so it comes out of the prefix. What the prefix cannot cover comes out of the question.
    const prefixTokens = prefixLength(group) - maker.overhead;
    const questionTokens = questionLength(first) + Math.min(0, prefixTokens);
    const firstPrompt = maker.make([
      { key: streamKey(sharedKey, group), tokens: prefixTokens },
      { key: streamKey(ownKey, first), tokens: questionTokens },
    ]);
    const turns: Turn[] = [{ ...firstPrompt, maxTokens: outputLength(first) }];
    for (let index = first + 1; index < first + numTurns; index++) {
      const question = { key: streamKey(ownKey, index), tokens: questionLength(index) };
      turns.push(laterTurn(maker, question, outputLength(index)));
    }
    return turns;
  }

  return {
    params: workloadParams(sharedPrefixOptions, settings),
    defaultCount: gspNumGroups * gspPromptsPerGroup,
    timed: false,
    sharesPrefixes: settings.gspSystemPromptLen > 0 || numTurns > 1,
    async *jobs(nonce, isWanted = () => true): AsyncGenerator<LoadJob> {
      const sharedKey = textKey(streamKey(seed, Stream.sharedWords), nonce);
      const ownKey = textKey(streamKey(seed, Stream.ownWords), nonce);
      let job = 0;
      for (const group of groupOrder(seed, gspNumGroups, gspPromptsPerGroup)) {
        yield { turns: isWanted(job) ? turnsOf(job, group, sharedKey, ownKey) : [] };
        job++;
      }
    },
  };
}

/** Gives each group's number `perGroup` times, by a Fisher-Yates shuffle. Each further round has the next numbers. */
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

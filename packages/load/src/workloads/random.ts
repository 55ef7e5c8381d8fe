// The workloads `random`, `random-ids` and `multi-turn`: unrelated prompts of random lengths, alone or as the turns
// of conversations. Each turn's lengths and words depend only on its index, so a rank can skip the others' jobs.
import { streamKey } from "@llmkit/core";
import { DEFAULT_NUM_PROMPTS, randomOptions } from "../option-table.js";
import { lengthAt, Stream, textKey } from "./draws.js";
import { type WorkloadSettings, workloadParams } from "./options.js";
import { laterTurn, openPromptMaker } from "./prompts.js";
import type { LoadJob, Turn, Workload, WorkloadContext } from "./types.js";

export async function openRandom(settings: WorkloadSettings, context: WorkloadContext): Promise<Workload> {
  const { randomInputLen, randomOutputLen, randomRangeRatio, numTurns } = settings;
  const maker = await openPromptMaker(settings, context);
  const inputKey = streamKey(context.seed, Stream.inputLength);
  const outputKey = streamKey(context.seed, Stream.outputLength);

  function turnsOf(job: number, wordsKey: number): Turn[] {
    const turns: Turn[] = [];
    for (let turn = 0; turn < numTurns; turn++) {
      const index = job * numTurns + turn;
      const key = streamKey(wordsKey, index);
      const tokens = lengthAt(inputKey, index, randomInputLen, randomRangeRatio);
      const maxTokens = lengthAt(outputKey, index, randomOutputLen, randomRangeRatio);
      if (turn === 0) turns.push({ ...maker.make([{ key, tokens: tokens - maker.overhead }]), maxTokens });
      else turns.push(laterTurn(maker, { key, tokens }, maxTokens));
    }
    return turns;
  }

  return {
    params: workloadParams(randomOptions, settings),
    defaultCount: DEFAULT_NUM_PROMPTS,
    timed: false,
    sharesPrefixes: numTurns > 1,
    async *jobs(nonce, isWanted = () => true): AsyncGenerator<LoadJob> {
      const wordsKey = textKey(streamKey(context.seed, Stream.ownWords), nonce);
      for (let job = 0; ; job++) yield { turns: isWanted(job) ? turnsOf(job, wordsKey) : [] };
    },
  };
}

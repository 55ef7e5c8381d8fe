import { streamKey } from "@llmkit/core";
import { lengthAt, Stream, textKey } from "./draws.js";
import { DEFAULT_COUNT, paramsOf, type Settings } from "./options.js";
import { openPromptMaker, type PromptMaker } from "./prompts.js";
import type { Job, Turn, Workload, WorkloadContext } from "./types.js";

/** Unrelated prompts of random lengths, alone or as the turns of conversations. */
export async function openRandom(settings: Settings, context: WorkloadContext): Promise<Workload> {
  const { randomInputLen, randomOutputLen, randomRangeRatio, numTurns } = settings;
  const maker = await openPromptMaker(settings, context);
  const inputKey = streamKey(context.seed, Stream.inputLength);
  const outputKey = streamKey(context.seed, Stream.outputLength);
  return {
    params: paramsOf(settings, "randomInputLen", "randomOutputLen", "randomRangeRatio"),
    defaultCount: DEFAULT_COUNT,
    timed: false,
    sharesPrefixes: numTurns > 1,
    async *jobs(nonce, wanted): AsyncGenerator<Job> {
      const wordsKey = textKey(streamKey(context.seed, Stream.ownWords), nonce);
      for (let index = 0; ; ) {
        const turns: Turn[] = [];
        const end = index + numTurns;
        if (wanted?.(index / numTurns) === false) index = end;
        for (; index < end; index++) {
          const key = streamKey(wordsKey, index);
          const tokens = lengthAt(inputKey, index, randomInputLen, randomRangeRatio);
          const maxTokens = lengthAt(outputKey, index, randomOutputLen, randomRangeRatio);
          turns.push(
            turns.length === 0
              ? { ...maker.make([{ key, tokens: tokens - maker.overhead }]), maxTokens }
              : laterTurn(maker, key, tokens, maxTokens),
          );
        }
        yield { turns };
      }
    },
  };
}

/** It has no `inputTokens`, because the server also counts the replies before it. */
export function laterTurn(maker: PromptMaker, key: number, tokens: number, maxTokens: number): Turn {
  return { prompt: maker.make([{ key, tokens }]).prompt, maxTokens };
}

// Measures the time to first token after a pause, in which a GPU may slow down, and beside a request that decodes.
import { setTimeout } from "node:timers/promises";
import { z } from "zod";
import type { ProbeSettings } from "../suite/schema.js";
import { type FileKind, latency } from "./kind.js";
import { nonNegative, readRows } from "./parse.js";
import { type ClientSession, firstTokenMs, medianMs } from "./session.js";

const CASES = [
  { name: "back-to-back", rounds: 10, gapS: 0, background: false },
  { name: "two-second-gap", rounds: 10, gapS: 2, background: false },
  { name: "ten-second-gap", rounds: 5, gapS: 10, background: false },
  { name: "while-another-request-decodes", rounds: 10, gapS: 0.5, background: true },
];
/** The background request gets this long to reach its decoding. */
const BACKGROUND_LEAD_S = 3;
const BACKGROUND_TOKENS = 2048;
/** The simulator has no GPU to slow down, so its pauses are this share of the real ones. */
const SIMULATED_PAUSE_SCALE = 0.01;

const WORDS = Array.from({ length: 500 }, (_, index) => `item${index}`).join(" ");

const rowSchema = z.object({ case: z.string(), median_ttft_ms: nonNegative });

export const idle: FileKind<ProbeSettings["ttft-idle"]> = {
  async run(session, { "pause-scale": pauseScale = 1 }) {
    const { signal, isSimulatedRun } = session.setup;
    const scale = pauseScale * (isSimulatedRun ? SIMULATED_PAUSE_SCALE : 1);
    const pause = (seconds: number) => setTimeout(1000 * seconds * scale, undefined, { signal });

    await measureTtft(session, "warm-up");
    for (const { name, rounds, gapS, background } of CASES) {
      const startedAt = new Date();
      const times: number[] = [];
      const measureRounds = async (): Promise<void> => {
        if (background) await pause(BACKGROUND_LEAD_S);
        for (let round = 0; round < rounds; round++) {
          await pause(gapS);
          times.push(await measureTtft(session, `${name} ${round}`));
        }
      };
      if (background) await whileDecoding(session, measureRounds);
      else await measureRounds();
      session.printJson({
        case: name,
        gap_s: gapS * scale,
        background_decode: background,
        ttft_ms: times,
        median_ttft_ms: medianMs(times),
      });
      session.addTimes(name, "ttft", times, startedAt);
    }
  },

  async read(path) {
    const rows = await readRows(path, "case", rowSchema);
    return { timings: new Map(rows.map((row) => [`${row.case} ttft_p50_ms`, latency(row.median_ttft_ms)])) };
  },

  names: () => ({ facts: [], timings: CASES.map(({ name }) => `${name} ttft_p50_ms`) }),
};

async function measureTtft(session: ClientSession, label: string): Promise<number> {
  // The label comes first, so that no prompt finds the words in the cache.
  const prompt = `${label} ${session.setup.nonce} ${WORDS}`;
  return firstTokenMs(await session.ask({ prompt, maxTokens: 8, ignoreEos: true }));
}

/** A failure of the background requests fails the case, whose times would be those of an idle server. */
async function whileDecoding(session: ClientSession, work: () => Promise<void>): Promise<void> {
  const stop = new AbortController();
  const { contextLength = Infinity } = session.setup.client.server;
  const maxTokens = Math.min(BACKGROUND_TOKENS, Math.floor(contextLength / 2));
  const decodeUntilStopped = async (): Promise<void> => {
    for (;;) {
      await session.ask({
        prompt: "Count upwards: 1, 2, 3,",
        maxTokens,
        ignoreEos: true,
        signal: stop.signal,
      });
    }
  };
  await Promise.race([decodeUntilStopped(), work()]).finally(() => stop.abort());
}

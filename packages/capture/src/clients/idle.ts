import { setTimeout } from "node:timers/promises";
import { percentile } from "@llmkit/stats";
import { z } from "zod";
import type { ProbeSettings } from "../suite/schema.js";
import { duration, type Kind } from "./kind.js";
import { count, readRows } from "./parse.js";
import { firstTokenMs, type Session } from "./session.js";

const cases = [
  { name: "back-to-back", rounds: 10, gapS: 0, background: false },
  { name: "two-second-gap", rounds: 10, gapS: 2, background: false },
  { name: "ten-second-gap", rounds: 5, gapS: 10, background: false },
  { name: "while-another-request-decodes", rounds: 10, gapS: 0.5, background: true },
];
const BACKGROUND_LEAD_S = 3;
const BACKGROUND_TOKENS = 2048;
const HURRIED_SCALE = 0.01;

const WORDS = Array.from({ length: 500 }, (_, index) => `item${index}`).join(" ");

/** The time to first token after a pause, in which a GPU may slow down, and beside a request that decodes. */
export const idle: Kind<ProbeSettings["ttft-idle"]> = {
  async run(session, settings) {
    const { nonce, signal, hurried } = session.setup;
    const scale = (settings["pause-scale"] ?? 1) * (hurried ? HURRIED_SCALE : 1);
    const pause = (seconds: number) => setTimeout(1000 * seconds * scale, undefined, { signal });
    // The label comes first, so that no prompt finds the words in the cache.
    const measure = async (label: string): Promise<number> =>
      firstTokenMs(
        await session.ask({ prompt: `${label} ${nonce} ${WORDS}`, maxTokens: 8, ignoreEos: true }),
      );

    await measure("warm-up");
    for (const { name, rounds, gapS, background } of cases) {
      const startedAt = new Date();
      const times: number[] = [];
      const measureAll = async (): Promise<void> => {
        if (background) await pause(BACKGROUND_LEAD_S);
        for (let round = 0; round < rounds; round++) {
          await pause(gapS);
          times.push(await measure(`${name} ${round}`));
        }
      };
      await (background ? whileDecoding(session, measureAll) : measureAll());
      const median_ttft_ms = Number(percentile(times, 50).toFixed(2));
      session.printJson({
        case: name,
        gap_s: gapS * scale,
        background_decode: background,
        ttft_ms: times,
        median_ttft_ms,
      });
      session.addTimes(name, "ttft", times, startedAt);
    }
  },

  async read(path) {
    const rows = await readRows(path, "case", z.object({ case: z.string(), median_ttft_ms: count }));
    return { timings: rows.map((row) => [`${row.case} ttft_p50_ms`, duration(row.median_ttft_ms)]) };
  },

  names: () => ({ facts: [], timings: cases.map(({ name }) => `${name} ttft_p50_ms`) }),
};

/** A failure of the long requests fails the case, whose times would be those of an idle server. */
async function whileDecoding(session: Session, work: () => Promise<void>): Promise<void> {
  const stop = new AbortController();
  const maxTokens = Math.min(
    BACKGROUND_TOKENS,
    Math.floor((session.setup.client.server.contextLength ?? Infinity) / 2),
  );
  const decode = async (): Promise<void> => {
    for (;;)
      await session.ask({
        prompt: "Count upwards: 1, 2, 3,",
        maxTokens,
        ignoreEos: true,
        signal: stop.signal,
      });
  };
  await Promise.race([decode(), work()]).finally(() => stop.abort());
}

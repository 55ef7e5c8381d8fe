import { joinRanks, type Ranks } from "../packages/ranks/dist/index.js";
import { scratchFolder } from "./scratch.js";

/** Runs `body` as each of `size` ranks, in this process. */
export async function asRanks<Value>(size: number, body: (ranks: Ranks) => Promise<Value>): Promise<Value[]> {
  const at = { folder: scratchFolder() };
  const ended = await Promise.allSettled(
    Array.from({ length: size }, async (_, rank) => {
      const ranks = await joinRanks({ place: { rank, size, launcher: "flags" }, at });
      return body(ranks).finally(ranks.leave);
    }),
  );
  // Every rank has ended by now, so a failure leaves none of them running.
  return ended.map((outcome) => {
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  });
}

import { joinRanks, type Ranks } from "../packages/ranks/dist/index.js";
import { scratchFolder } from "./scratch.js";

/** Runs `body` as each of `size` ranks, in this process. */
export async function asRanks<Value>(size: number, body: (ranks: Ranks) => Promise<Value>): Promise<Value[]> {
  const at = { folder: scratchFolder() };
  const ended = await Promise.allSettled(
    Array.from({ length: size }, async (_, rank) => {
      const team = await joinRanks({ place: { rank, size, launcher: "flags" }, at });
      return body(team).finally(team.leave);
    }),
  );
  return Promise.all(
    ended.map((each) => (each.status === "fulfilled" ? each.value : Promise.reject(each.reason))),
  );
}

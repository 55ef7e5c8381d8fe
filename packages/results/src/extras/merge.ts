// `merge` is part of every document's type, so document.ts declares it and only its reader is here.
import type * as Zod from "zod";

export function mergeReader(z: typeof Zod) {
  return z.object({
    worldSize: z.number(),
    missingRanks: z.array(z.number()),
    slowRanks: z.array(z.object({ rank: z.number(), host: z.string() })),
  });
}

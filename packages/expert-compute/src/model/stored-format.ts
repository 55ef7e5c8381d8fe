import { dtypeOfStored } from "@llmkit/tensor";
import type { WeightFormat } from "../weight-format.js";
import { isExpertWeights } from "./naming.js";
import { Shards } from "./shards.js";

/**
 * The format of the first expert whose shard is here, if it is one that is computed as it is stored.
 * Faults are left for `openCheckpoint`, which knows which tensors are needed.
 */
export async function storedFormat(path: string): Promise<WeightFormat | undefined> {
  const shards = new Shards();
  try {
    const names = await shards.list(path).catch(() => []);
    for (const name of shards.onePerShard(names.filter(isExpertWeights))) {
      const tensor = await shards.find(name).catch(() => undefined);
      if (tensor) return dtypeOfStored(tensor.dtype);
    }
    return undefined;
  } finally {
    await shards.close();
  }
}

import { type DType, dtypeOfStored } from "@llmkit/tensor";
import { EXPERT_TENSOR, SCALE_ENDING } from "./naming.js";
import { Shards } from "./shards.js";

/** That of the first expert whose shard is here. Faults are left for `openCheckpoint`, which knows what is needed. */
export async function storedDtype(path: string): Promise<DType | undefined> {
  const shards = new Shards();
  try {
    const names = await shards.list(path).catch(() => []);
    const experts = names.filter((name) => EXPERT_TENSOR.test(name) && !name.endsWith(SCALE_ENDING));
    for (const name of shards.oneFromEach(experts)) {
      const tensor = await shards.find(name).catch(() => undefined);
      if (tensor) return dtypeOfStored(tensor.dtype);
    }
    return undefined;
  } finally {
    await shards.close();
  }
}

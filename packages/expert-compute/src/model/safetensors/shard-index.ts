// A sharded checkpoint's index, such as model.safetensors.index.json, which says which file holds each tensor.
import { dirname, join } from "node:path";
import { isGitLfsPointer, MIB, messageOf, readTextFile } from "@llmkit/core";
import { z } from "zod";
import { badCheckpoint } from "../checkpoint-errors.js";

const MAX_INDEX_BYTES = 256 * MIB;
const indexSchema = z.object({ weight_map: z.record(z.string(), z.string()) });

/** The path of each tensor's shard, by the tensor's name. */
export async function readShardIndex(indexPath: string): Promise<Map<string, string>> {
  const weightMap = Object.entries(await readWeightMap(indexPath));

  // An index can list 100,000 tensors in a few hundred files, so each file is checked and joined only once.
  const pathByFile = new Map<string, string>();
  for (const file of new Set(weightMap.map(([, file]) => file))) {
    if (file.startsWith("/") || file.split("/").includes("..")) {
      throw badCheckpoint(`${indexPath}: the shard ${JSON.stringify(file)} is outside its folder`);
    }
    pathByFile.set(file, join(dirname(indexPath), file));
  }
  return new Map(weightMap.map(([tensor, file]) => [tensor, pathByFile.get(file) as string]));
}

async function readWeightMap(path: string): Promise<Record<string, string>> {
  const text = await readTextFile(path, MAX_INDEX_BYTES).catch((cause) => {
    throw badCheckpoint(messageOf(cause), cause);
  });
  if (isGitLfsPointer(text)) {
    throw badCheckpoint(`${path}: it is a Git LFS pointer; run \`git lfs pull\``);
  }
  try {
    return indexSchema.parse(JSON.parse(text)).weight_map;
  } catch (cause) {
    throw badCheckpoint(`${path}: it is not JSON with a weight_map of tensors and their files`, cause);
  }
}

import { execFile } from "node:child_process";
import { promisify } from "node:util";

export interface Gpu {
  index: number;
  name: string;
  driver: string;
  memoryBytes?: number;
}

/** The NVIDIA GPUs that `nvidia-smi` reports: none where it is absent or fails. */
export async function listGpus(): Promise<Gpu[]> {
  const query = ["--query-gpu=index,driver_version,memory.total,name", "--format=csv,noheader,nounits"];
  const { stdout } = await promisify(execFile)("nvidia-smi", query, { timeout: 10_000 }).catch(() => ({
    stdout: "",
  }));
  return parseGpus(stdout);
}

export function parseGpus(csv: string): Gpu[] {
  return [...csv.matchAll(/^(\d+), ([^,]+), ([^,]+), (.+)$/gm)].map(([, index, driver, mebibytes, name]) => ({
    index: Number(index),
    name,
    driver,
    // Unified-memory GPUs report "[N/A]".
    ...(/^\d+$/.test(mebibytes) ? { memoryBytes: Number(mebibytes) * 2 ** 20 } : {}),
  }));
}

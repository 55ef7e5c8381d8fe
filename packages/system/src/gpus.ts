import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { MIB, type SpawnOptions } from "@llmkit/core";

/** nvidia-smi hangs on a GPU that has fallen off the bus. */
const QUERY_TIMEOUT_MS = 10_000;

export interface Gpu {
  index: number;
  name: string;
  driver: string;
  memoryBytes?: number;
}

/** The NVIDIA GPUs that `nvidia-smi` reports: none where it is absent or fails. */
export async function listGpus(): Promise<Gpu[]> {
  return parseGpus(await query("index,driver_version,memory.total,name"));
}

/** The GPUs that CUDA shows a program with this added environment, in its order. A list of UUIDs is taken as all. */
export function visibleGpus(gpus: readonly Gpu[], env: SpawnOptions["env"] = {}): Gpu[] {
  const list = { ...process.env, ...env }.CUDA_VISIBLE_DEVICES;
  if (list === undefined || /^\s*(GPU|MIG)-/.test(list)) return [...gpus];
  return list.split(",").flatMap((each) => gpus.filter(({ index }) => String(index) === each.trim()));
}

const stateFields = {
  sm_clock_mhz: "clocks.sm",
  temperature_c: "temperature.gpu",
  power_w: "power.draw",
  utilization_percent: "utilization.gpu",
  memory_used_mib: "memory.used",
};

/** Each GPU's clock, temperature, power, load and memory now, as far as it reports them. */
export async function readGpuStates(): Promise<{ index: number; values: Record<string, number> }[]> {
  const rows = (await query(`index,${Object.values(stateFields).join()}`)).match(/^\d+,.*$/gm) ?? [];
  return rows.map((row) => {
    const [index, ...numbers] = row.split(",").map(Number.parseFloat);
    const values = Object.keys(stateFields).map((name, i): [string, number] => [name, numbers[i]]);
    return { index, values: Object.fromEntries(values.filter(([, value]) => Number.isFinite(value))) };
  });
}

/** One of nvidia-smi's query fields, such as `compute_cap`, if the GPU reports it. */
export async function readGpuField(index: number, field: string): Promise<string | undefined> {
  return new RegExp(`^${index}, ([^[].*)$`, "m").exec(await query(`index,${field}`))?.[1];
}

async function query(fields: string): Promise<string> {
  const args = [`--query-gpu=${fields}`, "--format=csv,noheader,nounits"];
  try {
    return (await promisify(execFile)("nvidia-smi", args, { timeout: QUERY_TIMEOUT_MS })).stdout;
  } catch {
    // This also catches what execFile throws at once, as it does when the PATH names a file.
    return "";
  }
}

export function parseGpus(csv: string): Gpu[] {
  const rows = csv.matchAll(/^(\d+), ([^,]+), ([^,]+), (.+)$/gm);
  return Array.from(rows, ([, index, driver, mebibytes, name]) => {
    const gpu: Gpu = { index: Number(index), name, driver };
    // Unified-memory GPUs report "[N/A]".
    if (/^\d+$/.test(mebibytes)) gpu.memoryBytes = Number(mebibytes) * MIB;
    return gpu;
  });
}

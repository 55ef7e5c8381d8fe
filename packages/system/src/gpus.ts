import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { MIB } from "@llmkit/core";

/** nvidia-smi hangs on a GPU that has fallen off the bus. */
const QUERY_TIMEOUT_MS = 10_000;

export interface Gpu {
  index: number;
  name: string;
  driver: string;
  /** Absent for a GPU that shares the host's memory, and for a whole card under MIG. */
  memoryBytes?: number;
  /** Set on a MIG slice. Its `index` is that of its card. */
  isSlice?: true;
}

/** The NVIDIA GPUs that `nvidia-smi` reports: none where it is absent or fails. */
export async function listGpus(): Promise<Gpu[]> {
  return parseGpus(await query("index,driver_version,memory.total,name"));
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
export async function readGpuField({ index, isSlice }: Gpu, field: string): Promise<string | undefined> {
  // nvidia-smi gives the memory of the whole card, which other tenants use too.
  if (isSlice && field.startsWith("memory.")) return undefined;
  return new RegExp(`^${index}, ([^[].*)$`, "m").exec(await query(`index,${field}`))?.[1];
}

function query(fields: string): Promise<string> {
  return nvidiaSmi([`--query-gpu=${fields}`, "--format=csv,noheader,nounits"]);
}

/** Gives "" where the program is absent or fails. */
export async function nvidiaSmi(args: string[]): Promise<string> {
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
    // A GPU with unified memory reports "[N/A]", and a card in a MIG container "[Insufficient Permissions]".
    if (/^\d+$/.test(mebibytes)) gpu.memoryBytes = Number(mebibytes) * MIB;
    return gpu;
  });
}

import { formatBytes } from "@llmkit/cli-kit";
import type { Hardware, Placement } from "@llmkit/tuner";

export function hardwareText({ gpus, source }: Hardware): string {
  if (gpus.length === 0) return "no GPU that nvidia-smi reports";
  const names = gpus.map(({ name, memoryBytes, driver }) => {
    const details = [memoryBytes && formatBytes(memoryBytes), driver && `driver ${driver}`].filter(Boolean);
    return details.length > 0 ? `${name} (${details.join(", ")})` : name;
  });
  const text = [...new Set(names)].map((name) => `${names.filter((each) => each === name).length} x ${name}`);
  return `${text.join(" and ")}${source === "found" ? "" : `, ${source}`}`;
}

/** With the flag's value, where that is not the count itself. */
export function placementText(flag: string, { gpuExperts, value }: Placement): string {
  return flag.endsWith("gpu-experts") ? String(value) : `${gpuExperts} (${flag} ${value})`;
}

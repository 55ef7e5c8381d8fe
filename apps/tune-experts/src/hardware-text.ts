import { formatBytes, groupBy } from "@llmkit/core";
import type { TuningHardware } from "@llmkit/tuner";

/** Such as `2 x h200 (140 GiB), described`. */
export function hardwareText({ gpus, source }: TuningHardware): string {
  if (gpus.length === 0) return "no GPU that nvidia-smi reports";
  const kinds = groupBy(gpus.map(gpuText), (text) => text);
  const text = kinds.map((sameKind) => `${sameKind.length} x ${sameKind[0]}`).join(" and ");
  return source === "found" ? text : `${text}, ${source}`;
}

function gpuText({ name, memoryBytes, driver }: TuningHardware["gpus"][number]): string {
  const details: string[] = [];
  if (memoryBytes) details.push(formatBytes(memoryBytes));
  if (driver) details.push(`driver ${driver}`);
  return details.length > 0 ? `${name} (${details.join(", ")})` : name;
}

// How a report writes the flags that `llmkit tune-serving` varied.
import type { VariedValue } from "@llmkit/results";

/** Such as "max-num-seqs=128 enforce-eager=off". Null stands for the defaults, of one flag or of all. */
export function flagsText(flags: Record<string, VariedValue | null> | null): string {
  const given = Object.entries(flags ?? {}).filter(([, value]) => value !== null);
  return given.map(([name, value]) => `${name}=${valueText(value)}`).join(" ") || "the defaults";
}

export function valueText(value: VariedValue | null): string {
  if (typeof value !== "boolean") return String(value);
  return value ? "on" : "off";
}

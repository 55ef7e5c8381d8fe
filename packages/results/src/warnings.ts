import type { Severity, Warning } from "./document.js";

/** A warning for each code that has a message, in the order given. All of them get the same severity. */
export function warningsFrom(
  messages: Record<string, string | false | undefined>,
  severity: Severity = "note",
): Warning[] {
  const warnings: Warning[] = [];
  for (const [code, message] of Object.entries(messages)) {
    if (message) warnings.push({ code, severity, message });
  }
  return warnings;
}

/** Copies of the warnings that name the case they concern. */
export function concerningCase(name: string, warnings: readonly Warning[]): Warning[] {
  return warnings.map((warning) => ({ ...warning, case: name }));
}

import { formatBytes, formatTable } from "@llmkit/cli-kit";
import type { Check, DoctorResult } from "@llmkit/doctor";

export function doctorLines({ environment, checks }: DoctorResult): string[] {
  const { cpu, cpuCount, memoryBytes, platform, node } = environment;
  const machine = `${cpu}, ${cpuCount} CPUs, ${formatBytes(Number(memoryBytes))}, ${platform}, Node ${node}`;
  const rows = checks.map(({ group, name, status, detail }, at) => [
    checks[at - 1]?.group === group ? "" : group,
    name,
    status === "broken" ? "BROKEN" : status,
    detail,
  ]);
  return [
    ...(cpu ? [machine, ""] : []),
    ...formatTable(["group", "check", "status", "found"], rows, 4),
    ...fixLines(
      "To repair:",
      checks.filter(({ status }) => status === "broken"),
    ),
    ...fixLines(
      "If you need them:",
      checks.filter(({ status }) => status === "unavailable"),
    ),
  ];
}

function fixLines(title: string, checks: readonly Check[]): string[] {
  // One that was not tried has the fix of the check that it needs.
  const own = checks.filter(({ detail }) => !detail.startsWith("needs "));
  return own.length === 0
    ? []
    : ["", title, ...own.map(({ name, usedBy, fix }) => `  ${name}, for ${usedBy}: ${fix}`)];
}

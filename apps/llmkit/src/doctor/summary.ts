import { formatTable } from "@llmkit/cli-kit";
import { formatBytes } from "@llmkit/core";
import { type DoctorCheck, type DoctorResult, wasTried } from "@llmkit/doctor";

const HEADINGS = ["group", "check", "status", "found"];

export function doctorLines({ environment, checks }: DoctorResult): string[] {
  const broken = checks.filter(({ status }) => status === "broken");
  const unavailable = checks.filter(({ status }) => status === "unavailable");
  return [
    ...machineLines(environment),
    ...tableLines(checks),
    ...fixLines("To repair:", broken),
    ...fixLines("If you need them:", unavailable),
  ];
}

/** The environment is empty if the run was stopped before the machine was described. */
function machineLines({ cpu, cpuCount, memoryBytes, platform, node }: DoctorResult["environment"]): string[] {
  if (!cpu) return [];
  return [`${cpu}, ${cpuCount} CPUs, ${formatBytes(Number(memoryBytes))}, ${platform}, Node ${node}`, ""];
}

function tableLines(checks: readonly DoctorCheck[]): string[] {
  const rows = checks.map(({ group, name, status, detail }, index) => {
    const startsGroup = checks[index - 1]?.group !== group;
    return [startsGroup ? group : "", name, status === "broken" ? "BROKEN" : status, detail];
  });
  // Every column holds text, and is aligned left.
  return formatTable(HEADINGS, rows, HEADINGS.length);
}

function fixLines(title: string, checks: readonly DoctorCheck[]): string[] {
  // A check that was not tried has the fix of the check that it needs, which is listed already.
  const tried = checks.filter(wasTried);
  if (tried.length === 0) return [];
  return ["", title, ...tried.map(({ name, usedBy, fix }) => `  ${name}, for ${usedBy}: ${fix}`)];
}

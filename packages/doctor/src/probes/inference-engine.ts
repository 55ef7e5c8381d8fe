// Probes an inference engine in the way that its record in @llmkit/engines gives. No server is started.
import { messageOf, pythonOf } from "@llmkit/core";
import type { InstallationCheck, LaunchableEngine } from "@llmkit/engines";
import type { Finding, ProbeTask } from "../types.js";
import { execute, findVersionLine, ifInstalled } from "./execute.js";
import { probeImports } from "./python.js";

type CheckOfKind<Kind> = Extract<InstallationCheck, { kind: Kind }>;

export function probeInferenceEngine(
  { launch, installation }: LaunchableEngine,
  task: ProbeTask,
): Promise<Finding> {
  const { check } = installation;
  switch (check.kind) {
    case "binary":
      return ifInstalled(launch.program[0], (program) => probeBinary(program, check, task));
    case "python-script":
      return ifInstalled(launch.program[0], (program) => probePythonScript(program, check, task));
    case "python-modules":
      return ifInstalled(task.python, (python) => probeImports(python, check.modules, task));
  }
}

async function probeBinary(program: string, check: CheckOfKind<"binary">, task: ProbeTask): Promise<Finding> {
  const version = findVersionLine(await execute(task, [program, ...check.versionArgs]), check.versionLine);
  const { deviceArgs, deviceLine } = check;
  if (!deviceArgs || !deviceLine) return { status: "ok", detail: version };
  try {
    // Listing the devices starts the program's GPU backends.
    const lines = await execute(task, [program, ...deviceArgs]);
    const devices = lines.flatMap((line) => deviceLine.exec(line)?.[1] ?? []);
    return { status: "ok", detail: `${version}, on ${devices.join(", ") || "the CPU only"}` };
  } catch (error) {
    // An older build lacks the flag that lists them.
    if (/invalid argument|unknown argument/.test(messageOf(error))) return { status: "ok", detail: version };
    throw error;
  }
}

/** The Python behind the engine's command must load the server's own modules. */
async function probePythonScript(
  program: string,
  check: CheckOfKind<"python-script">,
  task: ProbeTask,
): Promise<Finding> {
  const python = await pythonOf(program, {});
  if (!python) {
    // A wrapper, such as pyenv's, hides its Python, so only the version can be asked for.
    return { status: "ok", detail: findVersionLine(await execute(task, [program, ...check.versionArgs])) };
  }
  const finding = await probeImports(python, check.modules, task);
  // The command is installed, so a Python that lacks its package is a broken installation.
  return finding.status === "ok" ? finding : { ...finding, status: "broken" };
}

import { findProgram } from "@llmkit/core";
import { type LaunchableEngine, launchableEngines } from "@llmkit/engines";

/** The first installed engine that takes this kind of model, or else the first that takes it. */
export function chooseEngine(model: string | undefined): LaunchableEngine {
  // An engine that runs as a module of some Python has no program by which to find it.
  const withProgram = launchableEngines.filter(
    ({ installation }) => installation.check.kind !== "python-modules",
  );
  const candidates = model === undefined ? onAnyMachineFirst(withProgram) : takersOf(model, withProgram);
  return candidates.find(({ launch }) => findProgram(launch.program[0], {})) ?? candidates[0];
}

function takersOf(model: string, engines: LaunchableEngine[]): LaunchableEngine[] {
  const owners = engines.filter(({ launch }) => launch.ownModelName?.test(model));
  return owners.length > 0 ? owners : engines.filter(({ launch }) => !launch.ownModelName);
}

/** The compiled engines need no GPU. */
function onAnyMachineFirst(engines: LaunchableEngine[]): LaunchableEngine[] {
  const isCompiled = ({ installation }: LaunchableEngine): boolean => installation.check.kind === "binary";
  return [...engines.filter(isCompiled), ...engines.filter((engine) => !isCompiled(engine))];
}

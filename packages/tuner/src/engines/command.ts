import { findLaunchableEngine } from "@llmkit/engines";
import type { LaunchOptions } from "@llmkit/launcher";
import type { TuningSubject } from "../options.js";
import type { ServerOptionName } from "../server-options.js";
import type { TrialPoint } from "./adapter.js";
import { adapterOf } from "./list.js";

/** How to start the server. A trial's command and the one to serve with differ only in the port and in what is logged. */
export function launchAt(
  subject: TuningSubject,
  point: TrialPoint,
  purpose: "trial" | "serve",
): LaunchOptions {
  const { settings, model } = subject;
  const { step, poolTokens } = point;
  const isTrial = purpose === "trial";
  const adapter = adapterOf(settings.engine);
  const engine = findLaunchableEngine(settings.engine);

  const args = [adapter.flag, String(adapter.valueAt(step, model))];
  for (const [name, [flag]] of Object.entries(adapter.flags)) {
    const value = name === "maxTotalTokens" ? poolTokens : settings[name as ServerOptionName];
    if (value !== undefined) args.push(flag, String(value));
  }
  args.push(...adapter.otherArgs(subject, point, isTrial), ...settings.serverArgs);

  const [usualProgram, ...programArgs] = engine.launch.program;
  return {
    engine: settings.engine,
    command: [settings[adapter.programOption] ?? usualProgram, ...programArgs],
    model: model.path,
    args,
    env: settings.env,
    gpuCount: adapter.usesAllGpus ? undefined : settings.tensorParallelSize,
    port: isTrial ? 0 : engine.defaultPort,
  };
}

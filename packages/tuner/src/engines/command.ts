import { engineProgram, type LaunchOptions } from "@llmkit/launcher";
import type { ServerOptions } from "../options.js";
import type { Point, Subject } from "./adapter.js";
import { engines } from "./index.js";

/** A trial's command and the one to serve with differ only in the port and in what the log says. */
export function launchAt(subject: Subject, { step, poolTokens }: Point, isTrial: boolean): LaunchOptions {
  const { settings, model } = subject;
  const adapter = engines[settings.engine];
  const values = { ...settings, maxTotalTokens: poolTokens };
  const own = Object.entries(adapter.flags).flatMap(([option, [flag]]) => {
    const value = values[option as keyof ServerOptions];
    return value === undefined ? [] : [flag, String(value)];
  });
  const [program, ...rest] = engineProgram(settings.engine);
  return {
    engine: settings.engine,
    command: [settings[adapter.programOption] ?? program, ...rest],
    model: model.path,
    args: [
      ...[adapter.flag, String(adapter.valueAt(step, model))],
      ...own,
      ...adapter.args(subject, poolTokens, isTrial),
      ...settings.serverArgs,
    ],
    env: settings.env,
    port: isTrial ? 0 : adapter.port,
  };
}

// Turns options into checked settings. A value comes from the first of these that has one: the server's extra
// arguments, the options, the engine's adapter, and the option table.
import { checkOptions, checkValue, refuseOptions, withoutUndefined } from "@llmkit/core";
import type { Adapter } from "./engines/adapter.js";
import { adapterOf, adaptersTaking } from "./engines/list.js";
import { TunerError } from "./error.js";
import { tunerOptions } from "./option-table.js";
import type { TunerOptions, TunerSettings } from "./options.js";
import { type ServerOptionName, serverOptions } from "./server-options.js";

/** The launcher sets these for every engine. */
const ADDRESS_FLAGS = ["--host", "--port"];

export function resolveSettings(options: TunerOptions): TunerSettings {
  const { engine, serverArgs, env } = tunerOptions;
  const adapter = adapterOf(checkValue("engine", engine.type, options.engine ?? engine.default, TunerError));
  const extraArgs = checkValue("serverArgs", serverArgs.type, options.serverArgs ?? [], TunerError);
  const extraEnv = checkValue("env", env.type, options.env ?? {}, TunerError);
  refuseOtherEnginesOptions(adapter, options);
  refuseConflicts(adapter, extraArgs, extraEnv);

  const merged = { ...adapter.defaults, ...withoutUndefined(options), ...liftArguments(adapter, extraArgs) };
  const settings = checkOptions(tunerOptions, merged, TunerError);
  if (settings.speedPoints === 1) {
    throw TunerError.invalidOption("speedPoints", "must be at least 2, to show a gain");
  }
  return { ...settings, signal: options.signal, onProgress: options.onProgress };
}

function refuseOtherEnginesOptions(adapter: Adapter, options: TunerOptions): void {
  for (const name of Object.keys(serverOptions) as ServerOptionName[]) {
    const engines = adaptersTaking(name).map(({ engine }): string => engine);
    if (engines.includes(adapter.engine)) continue;
    refuseOptions(options, [name], `to ${engines.join(" and ")}`, TunerError);
  }
}

function refuseConflicts({ conflicts }: Adapter, args: readonly string[], env: NodeJS.ProcessEnv): void {
  const textsByOption = {
    serverArgs: args.map((arg, index) => `${arg} ${args[index + 1] ?? ""}`),
    env: Object.entries({ ...process.env, ...env }).map(([name, value]) => `${name}=${value}`),
  };
  for (const [option, texts] of Object.entries(textsByOption)) {
    const conflict = texts.find((text) => conflicts?.test(text));
    if (conflict === undefined) continue;
    const [name] = conflict.split(/[ =]/);
    const message = `${name} would place the experts behind the search's back; leave it out`;
    throw TunerError.blameOption(option, message);
  }
}

/**
 * Turns each extra argument that spells one of our options, such as `--tp 2`, into that option. The server takes a
 * flag's last value, so such an argument must count for the estimate too.
 */
function liftArguments({ flags, reservedFlags }: Adapter, args: readonly string[]): TunerOptions {
  const lifted: Record<string, unknown> = {};
  const otherArgs: string[] = [];
  for (let index = 0; index < args.length; index++) {
    const [, typedFlag, inlineValue] = /^([^=]*)(?:=(.*))?$/s.exec(args[index]) ?? [];
    const flag = typedFlag.replaceAll("_", "-");
    if (reservedFlags.includes(flag) || ADDRESS_FLAGS.includes(flag)) {
      const message = `the server's arguments must not hold ${typedFlag}, which the search sets or depends on`;
      throw TunerError.blameOption("serverArgs", message);
    }
    const name = (Object.keys(flags) as ServerOptionName[]).find((each) => flags[each]?.includes(flag));
    if (name === undefined) {
      otherArgs.push(args[index]);
      continue;
    }
    if (inlineValue === undefined) index++;
    lifted[name] = parseArgument(name, inlineValue ?? args[index] ?? "");
  }
  return { ...lifted, serverArgs: otherArgs };
}

/** Text that does not suit the option is left as it is, so that the option's check can quote it. */
function parseArgument(name: ServerOptionName, text: string): string | number {
  const takesText = serverOptions[name].type.findProblem(text) === undefined;
  const isNumber = text.trim() !== "" && !Number.isNaN(Number(text));
  return isNumber && !takesText ? Number(text) : text;
}

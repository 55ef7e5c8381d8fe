// From options to checked settings with their defaults.
import { engines } from "./engines/index.js";
import { invalidOption } from "./error.js";
import { type ServerOptions, type TunerEngine, type TunerOptions, tunerEngines } from "./options.js";
import { GIB } from "./units.js";

const DAY_MS = 86_400_000;
const MOST_TOKENS = 1e9;
const MOST_POOLS = 32;

const defaults = {
  maxTotalTokens: 40_000,
  maxRunningRequests: 32,
  chunkedPrefillSize: 4096,
  tensorParallelSize: 1,
  memFractionStatic: 1,
  marginBytes: GIB,
  allowUsedBytes: 2 * GIB,
  startTimeoutMs: 1_800_000,
  probeTimeoutMs: 600_000,
  speedPoints: 0,
  seed: 1,
  repeat: 1,
  workDir: "tuning",
  serverArgs: [] as readonly string[],
  contextSweep: [] as readonly number[],
};

export type Settings = TunerOptions & typeof defaults & { engine: TunerEngine };

const wholeRanges: Partial<Record<keyof Settings, [number, number]>> = {
  maxTotalTokens: [128, MOST_TOKENS],
  maxRunningRequests: [1, 4096],
  chunkedPrefillSize: [1, MOST_TOKENS],
  tensorParallelSize: [1, 1024],
  cpuThreads: [1, 4096],
  numaNodes: [1, 256],
  ktGpuPrefillThreshold: [0, MOST_TOKENS],
  watchdogTimeout: [1, 1e9],
  gpuMemoryBytes: [GIB, 4096 * GIB],
  marginBytes: [0, 4096 * GIB],
  allowUsedBytes: [0, 4096 * GIB],
  probeTokens: [1, 10_000_000],
  startTimeoutMs: [1, DAY_MS],
  probeTimeoutMs: [1, DAY_MS],
  speedPoints: [0, 32],
  seed: [0, Number.MAX_SAFE_INTEGER],
  repeat: [1, 100],
};

export function settle(options: TunerOptions): Settings {
  const { engine = "ktransformers" } = options;
  if (!tunerEngines.includes(engine))
    throw invalidOption("engine", `engine must be one of ${tunerEngines.join(", ")}`);
  const given = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
  for (const option of Object.keys(given)) {
    const takers = tunerEngines.filter((each) => takes(each, option));
    if (takers.length > 0 && !takers.includes(engine))
      throw invalidOption(option, `${option} applies only to ${takers.join(" and ")}`);
  }
  const settings = { ...defaults, ...engines[engine].defaults, ...given, engine };
  refuseConflicts(settings);
  return checked({ ...settings, ...liftArguments(settings) });
}

function takes(engine: TunerEngine, option: string): boolean {
  const { flags, programOption, defaults } = engines[engine];
  return option === programOption || option in flags || option in defaults;
}

function refuseConflicts({ engine, serverArgs, env }: Settings): void {
  const given = {
    serverArgs: serverArgs.map((arg, at) => `${arg} ${serverArgs[at + 1] ?? ""}`),
    env: Object.entries({ ...process.env, ...env }).map(([name, value]) => `${name}=${value}`),
  };
  for (const [option, texts] of Object.entries(given)) {
    const name = texts.find((text) => engines[engine].conflicts?.test(text))?.split(/[ =]/)[0];
    if (name)
      throw invalidOption(option, `${name} would place the experts behind the search's back; leave it out`);
  }
}

/** The server takes a flag's last value, so one among the extra arguments must count for the estimate too. */
function liftArguments({ engine, serverArgs }: Settings): Partial<Settings> {
  const { flags, reserved } = engines[engine];
  const lifted: Record<string, unknown> = {};
  const rest: string[] = [];
  for (let at = 0; at < serverArgs.length; at++) {
    const [, typed, inline] = /^([^=]*)(?:=(.*))?$/s.exec(serverArgs[at]) ?? [];
    const flag = typed.replaceAll("_", "-");
    if (reserved.includes(flag) || ["--host", "--port"].includes(flag))
      throw invalidOption(
        "serverArgs",
        `the server's arguments must not hold ${typed}, which the search sets or depends on`,
      );
    const option = (Object.keys(flags) as (keyof ServerOptions)[]).find((name) =>
      flags[name]?.includes(flag),
    );
    if (!option) rest.push(serverArgs[at]);
    else {
      const value = inline ?? serverArgs[++at] ?? "";
      const isNumber = option in wholeRanges || option === "memFractionStatic";
      lifted[option] =
        isNumber && value.trim() !== "" && !Number.isNaN(Number(value)) ? Number(value) : value;
    }
  }
  return { ...lifted, serverArgs: rest };
}

function checked(settings: Settings): Settings {
  for (const [option, range] of Object.entries(wholeRanges))
    checkWhole(option, settings[option as keyof Settings], range);
  const { memFractionStatic: share, contextSweep, speedPoints } = settings;
  if (!(typeof share === "number" && share > 0 && share <= 1))
    throw invalidOption("memFractionStatic", `memFractionStatic must be above 0 and at most 1, got ${share}`);
  if (contextSweep.length > MOST_POOLS)
    throw invalidOption("contextSweep", `contextSweep must have at most ${MOST_POOLS} sizes`);
  for (const tokens of contextSweep) checkWhole("contextSweep", tokens, [128, MOST_TOKENS]);
  if (speedPoints === 1) throw invalidOption("speedPoints", "speedPoints must be at least 2, to show a gain");
  for (const option of [
    "model",
    "ktMethod",
    "attentionBackend",
    "weightsPath",
    "python",
    "program",
  ] as const) {
    if (settings[option] === "") throw invalidOption(option, `${option} must not be empty`);
  }
  return settings;
}

function checkWhole(option: string, value: unknown, [min, max]: [number, number]): void {
  if (value === undefined || (Number.isInteger(value) && Number(value) >= min && Number(value) <= max))
    return;
  const range = option.endsWith("Bytes")
    ? `a size from ${min / GIB} to ${max / GIB} GiB, such as 24GiB`
    : `a whole number from ${min} to ${max}`;
  throw invalidOption(option, `${option} must be ${range}, got ${value}`);
}

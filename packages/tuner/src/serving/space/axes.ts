// Turns each `--vary`, or the engine's own offer, into one axis of the space.
import { Masker, parseSize } from "@llmkit/core";
import {
  type EngineTuning,
  engines,
  findEngine,
  type TunableFlag,
  type TuningContext,
} from "@llmkit/engines";
import type { VariedValue } from "@llmkit/results";
import { TunerError } from "../../error.js";
import type { ServingTunerSettings } from "../options.js";
import { findFlag, isSameFlag, valueAt } from "./arguments.js";
import type { Dimension } from "./space.js";
import { parseVariation, type Variation, varyError } from "./vary.js";

const ON = /^(true|on)$/i;
const OFF = /^(false|off)$/i;
const ADDRESS_FLAGS = ["--host", "--port"];

export interface Axis extends Dimension {
  /** Without dashes, as a result has it. */
  name: string;
  kind: "value" | "switch" | "variable";
  /** The flag or the variable that a launch gets. */
  flag: string;
  /** Every spelling that the user's own arguments may have of it. */
  spellings: string[];
  /** The flag that turns a switch off. Without one, the switch is left out. */
  offFlag?: string;
  /** As the server gets them. A switch has `true` and `false`. They may be secret. */
  values: string[];
  /** The same values as they are shown and saved. */
  labels: VariedValue[];
}

export function axesOf(settings: ServingTunerSettings, context: TuningContext): Axis[] {
  const variations = settings.vary?.length ? settings.vary.map(parseVariation) : offeredBy(settings, context);
  const axes = variations.map((variation) =>
    axisOf(variation, tuningOf(settings.engine), settings.serverArgs),
  );
  for (const [index, axis] of axes.entries()) {
    const isRepeat = ({ name, spellings }: Axis): boolean =>
      name === axis.name || spellings.some((each) => isSameFlag(each, axis.flag));
    if (axes.slice(0, index).some(isRepeat))
      throw varyError(axis.name, "is given twice; join its values in one list");
    if (ADDRESS_FLAGS.includes(axis.flag))
      throw varyError(axis.name, "is the server's address, which the search sets");
  }
  return axes;
}

/** A command of unknown kind may be a script around any engine, so the long flags of all of them count. */
export function tuningOf(engine: string | undefined): EngineTuning {
  const own = findEngine(engine)?.tuning;
  if (own) return own;
  const flags = engines.flatMap(({ tuning }) => tuning?.flags ?? []);
  return {
    flags: flags.map((flag) => ({ ...flag, spellings: flag.spellings.filter((each) => !/^-\w/.test(each)) })),
  };
}

export function findTunableFlag({ flags }: EngineTuning, flag: string): TunableFlag | undefined {
  return flags.find(({ spellings }) => spellings.some((each) => isSameFlag(each, flag)));
}

/** A flag that the user has set is left as it is. */
function offeredBy(
  { engine, simulate, serverArgs, env = {} }: ServingTunerSettings,
  context: TuningContext,
): Variation[] {
  const tuning = findEngine(engine ?? (simulate ? "simulator" : undefined))?.tuning;
  if (!tuning) throw TunerError.invalidOption("vary", "is required for a command without an engine");
  const variations = tuning.flags.flatMap(({ spellings, offers }): Variation[] => {
    const [name] = spellings;
    const values = offers?.(context).map(String) ?? [];
    const isSet = name in env || findFlag(serverArgs, spellings) >= 0;
    return values.length < 2 || isSet
      ? []
      : [{ name, isVariable: !name.startsWith("-"), values, isQuoted: false }];
  });
  if (variations.length > 0) return variations;
  throw TunerError.invalidOption(
    "vary",
    "is required, since the server's arguments set all that the engine offers",
  );
}

function axisOf(variation: Variation, tuning: EngineTuning, serverArgs: readonly string[]): Axis {
  const { isVariable } = variation;
  const name = variation.name.replace(/^-+/, "");
  const flag = isVariable ? name : flagNamed(variation.name, tuning);
  const known = findTunableFlag(tuning, flag);
  const spellings = [...(known?.spellings ?? [flag])];

  if (isSwitch(variation, known) && !hasOnOffValue(serverArgs, spellings)) {
    const states =
      variation.values.length > 0 ? variation.values.map((value) => ON.test(value)) : [false, true];
    const labels = [...new Set(states)];
    const offFlag = tuning.negate?.(spellings[0]);
    if (offFlag) spellings.push(...(findTunableFlag(tuning, offFlag)?.spellings ?? [offFlag]));
    return {
      name,
      kind: "switch",
      flag,
      spellings,
      offFlag,
      values: labels.map(String),
      labels,
      size: labels.length,
    };
  }
  if (variation.values.length === 0) throw varyError(name, "is no switch, so it needs values");

  const kind = isVariable ? "variable" : "value";
  const isNumeric = variation.values.every((value) => Number.isFinite(numberOf(value)));
  const values = isNumeric
    ? variation.values.toSorted((a, b) => numberOf(a) - numberOf(b))
    : variation.values;
  return {
    name,
    kind,
    flag,
    spellings,
    values,
    labels: labelsOf(flag, isVariable, values),
    size: values.length,
    numbers: isNumeric ? values.map(numberOf) : undefined,
    raises: known?.raises,
    mayFreeMemory: known?.mayFreeMemory,
  };
}

/** NaN for text that is neither a number nor a size such as `8k`. It only orders the values. */
function numberOf(value: string): number {
  return /^-?(\d+\.?\d*|\.\d+)$/.test(value) ? Number(value) : (parseSize(value) ?? Number.NaN);
}

/** A name without dashes is a long flag, unless it is one letter or the engine has it as a short one. */
function flagNamed(typed: string, tuning: EngineTuning): string {
  if (typed.startsWith("-")) return typed;
  const isLong = findTunableFlag(tuning, `--${typed}`) !== undefined;
  const isShort = typed.length === 1 || findTunableFlag(tuning, `-${typed}`) !== undefined;
  return isShort && !isLong ? `-${typed}` : `--${typed}`;
}

function isSwitch({ isVariable, isQuoted, values }: Variation, known?: TunableFlag): boolean {
  const takesValue = known?.takesOnOff || known?.raises || known?.mayFreeMemory;
  if (isVariable || isQuoted || takesValue) return false;
  return values.every(isOnOrOff);
}

/** Arguments such as `--use-cache false` show that the flag takes `true` and `false` as values. */
function hasOnOffValue(args: readonly string[], spellings: readonly string[]): boolean {
  const at = findFlag(args, spellings);
  return at >= 0 && isOnOrOff(valueAt(args, at) ?? "");
}

function isOnOrOff(value: string): boolean {
  return ON.test(value) || OFF.test(value);
}

/** Two secrets look alike once they are masked, so each also gets its place in the list. */
function labelsOf(flag: string, isVariable: boolean, values: readonly string[]): VariedValue[] {
  const masker = new Masker({ inherited: process.env }, { ownText: true });
  return values.map((value, index) => {
    const masked = isVariable ? masker.maskVariable(flag, value) : masker.maskArguments([flag, value])[1];
    if (masked !== value) return `${masked} #${index + 1}`;
    return String(Number(value)) === value && Number.isFinite(Number(value)) ? Number(value) : value;
  });
}

// An option table declares each of a tool's options once. The library's option type and checks, the command's
// flags and help, the reference table in the docs and a result's `params` all come from it.
// It uses no schema library, because --help loads every table and must start quickly.
import type { OptionErrorClass } from "../error.js";
import type { ValueType } from "./value-type.js";

export interface Option<Value = unknown, Input = Value> {
  type: ValueType<Value, Input>;
  /** One line for the help and the docs. The placeholder, the choices and the default are added to it. */
  help: string;
  /** The value that `checkOptions` fills in. */
  default?: Value;
  /** Describes a default that the tool works out itself, such as "the model's". */
  defaultText?: string;
  /**
   * The flag, where it is not the option's name in kebab case. `--` stands for the arguments after `--`,
   * and `false` is for an option that only programs can give.
   */
  flag?: string | false;
  /** Other spellings of the flag. */
  aliases?: readonly string[];
  /** The flag means the opposite of the option, as `--disable-stream` does of `stream`. */
  isInverted?: boolean;
  /** Given as an argument without a flag's name, in the table's order. */
  isPositional?: boolean;
  isRequired?: boolean;
  /** Accepted, and left out of the help and the docs. */
  isHidden?: boolean;
  /** The heading that the help lists it under. */
  group?: string;
  /** The option describes the workload, so it is among a case's `params`: under its own name, or under this one. */
  param?: true | string;
}

export interface OptionWithDefault<Value, Input = Value> extends Option<Value, Input> {
  default: Value;
}

export interface RequiredOption<Value, Input = Value> extends Option<Value, Input> {
  isRequired: true;
}

/** Options by the names that programs use. */
export type OptionTable = Record<string, Option>;

/** What an option holds once it is parsed or checked. */
export type ValueOf<Entry> = Entry extends Option<infer Value, infer _Input> ? Value : never;
export type InputOf<Entry> = Entry extends Option<infer _Value, infer Input> ? Input : never;

/** What a program passes to a library. */
export type OptionsOf<Table> = {
  [Name in keyof Table as Table[Name] extends { isRequired: true } ? Name : never]: InputOf<Table[Name]>;
} & {
  [Name in keyof Table as Table[Name] extends { isRequired: true } ? never : Name]?: InputOf<Table[Name]>;
};

/** An option that always has a value after `checkOptions`. */
export type AlwaysSet = { isRequired: true } | { default: unknown };

/** What `checkOptions` gives: defaults are filled in, and lists are arrays. */
export type CheckedOptions<Table> = {
  [Name in keyof Table as Table[Name] extends AlwaysSet ? Name : never]: ValueOf<Table[Name]>;
} & {
  [Name in keyof Table as Table[Name] extends AlwaysSet ? never : Name]?: ValueOf<Table[Name]>;
};

/** Declares one option, and checks that its default is of its type. */
export function option<Value, Input = Value>(
  entry: Omit<Option<Value, Input>, "default"> & { default: NoInfer<Value> },
): OptionWithDefault<Value, Input>;
export function option<Value, Input = Value>(
  entry: RequiredOption<Value, Input>,
): RequiredOption<Value, Input>;
export function option<Value, Input = Value>(
  entry: Option<Value, Input> & { default?: undefined },
): Option<Value, Input>;
export function option(entry: Option): Option {
  return entry;
}

/** Lists all of a table's options under one heading in the help. */
export function inGroup<Table extends OptionTable>(group: string, table: Table): Table {
  const entries = Object.entries(table).map(([name, entry]) => [name, { ...entry, group }]);
  return Object.fromEntries(entries);
}

/**
 * Checks each option's type and range, and fills in the defaults. It throws `errorClass` with the code
 * `invalid-option`. Properties that the table does not name are left out.
 */
export function checkOptions<Table extends OptionTable>(
  table: Table,
  given: OptionsOf<Table>,
  errorClass: OptionErrorClass,
): CheckedOptions<Table> {
  const checked: Record<string, unknown> = {};
  for (const [name, entry] of Object.entries(table)) {
    const value = (given as Record<string, unknown>)[name] ?? entry.default;
    if (value !== undefined) checked[name] = checkValue(name, entry.type, value, errorClass);
    else if (entry.isRequired) throw optionError(errorClass, name, "is required");
  }
  return checked as CheckedOptions<Table>;
}

/** Checks one value that is not in a table, such as a method's argument. */
export function checkValue<Value, Input>(
  name: string,
  type: ValueType<Value, Input>,
  given: unknown,
  errorClass: OptionErrorClass,
): Value {
  const problem = type.findProblem(given);
  if (problem !== undefined) throw optionError(errorClass, name, problem);
  return type.normalize ? type.normalize(given as Input) : (given as Value);
}

/**
 * Refuses options that this run would ignore, since the user would take its figures for something else.
 * `where` ends the sentence "OPTION applies only …".
 */
export function refuseOptions<Given extends object>(
  given: Given,
  names: readonly (keyof Given & string)[],
  where: string,
  errorClass: OptionErrorClass,
): void {
  const unused = names.find((name) => given[name] !== undefined);
  if (unused) throw optionError(errorClass, unused, `applies only ${where}`);
}

export type ParamValue = string | number | boolean;

/**
 * A case's `params`: the value of each option that the table marks as one, in the table's order.
 * `values` holds this case's one value of each swept option, and undefined for an option that does not apply.
 */
export function paramsOf<Table extends OptionTable>(
  table: Table,
  values: { [Name in keyof Table]?: unknown },
): Record<string, ParamValue> {
  const params: Record<string, ParamValue> = {};
  for (const [name, { param }] of Object.entries(table)) {
    if (param === undefined || values[name] === undefined) continue;
    params[param === true ? name : param] = values[name] as ParamValue;
  }
  return params;
}

/** The flag that gives an option, without its dashes, or undefined if only programs can give it. */
export function flagOf(name: string, { flag }: Pick<Option, "flag"> = {}): string | undefined {
  if (flag === false) return undefined;
  return flag ?? name.replace(/[A-Z]/g, "-$&").toLowerCase();
}

function optionError(errorClass: OptionErrorClass, name: string, problem: string): Error {
  return new errorClass("invalid-option", `${name} ${problem}`, { option: name, problem });
}

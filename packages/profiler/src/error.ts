export type ProfilerErrorCode =
  | "invalid-option"
  | "bad-model"
  | "bad-profile"
  | "unwritable"
  | "busy"
  // The server, or aiconfigurator, is not there or has gone.
  | "unavailable";

export interface ProfilerErrorOptions extends ErrorOptions {
  option?: string;
}

/** Every error this package throws, apart from an aborted signal's reason. Branch on `code`. */
export class ProfilerError extends Error {
  override readonly name = "ProfilerError";
  readonly code: ProfilerErrorCode;
  /** The option to change, such as `maxKvTokens`, where one is to blame. */
  readonly option?: string;

  constructor(code: ProfilerErrorCode, message: string, options?: ProfilerErrorOptions) {
    super(message, options);
    this.code = code;
    this.option = options?.option;
  }
}

export function invalidOption(option: string, message: string): ProfilerError {
  return new ProfilerError("invalid-option", message, { option });
}

/** The least and the most that each option may be, and whether it may have a fraction. */
export type Ranges<Options> = Partial<Record<keyof Options, readonly [number, number, "fraction"?]>>;

export function checkRanges<Options extends object>(options: Options, ranges: Ranges<Options>): void {
  for (const option of Object.keys(ranges) as (keyof Options & string)[]) {
    const [value, [min, max, fraction] = [0, 0]] = [options[option], ranges[option]];
    const fits =
      typeof value === "number" && value >= min && value <= max && (fraction || Number.isInteger(value));
    if (value !== undefined && !fits)
      throw invalidOption(
        option,
        `${option} must be a ${fraction ? "" : "whole "}number from ${min} to ${max}, got ${value}`,
      );
  }
}

export function withoutUndefined<Options extends object>(options: Options): Options {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as Options;
}

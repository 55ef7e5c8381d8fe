// The base of every package's error class, and helpers for values that were caught.

/** `usage` means that the caller's options or input are at fault (exit 2), and `run` that the work failed (exit 1). */
export type ErrorKind = "usage" | "run";

export interface LlmkitErrorOptions extends ErrorOptions {
  /** The option to change, such as `pageBytes`, where one is to blame. */
  option?: string;
  /** What is wrong with `option`, as the rest of a sentence that starts with its name: "must be at least 1". */
  problem?: string;
}

/** An error as plain data, for a result document or for another process. */
export interface ErrorData {
  code: string;
  message: string;
  option?: string;
  problem?: string;
}

/** Each package extends this once, and lists its codes in `codes`. Callers branch on `code`. */
export abstract class LlmkitError<Code extends string = string> extends Error {
  static readonly codes: Readonly<Record<string, ErrorKind>> = {};

  readonly code: Code;
  readonly kind: ErrorKind;
  /** The option to change, such as `pageBytes`, where one is to blame. */
  readonly option?: string;
  /** The message without the option's name in front, so that a command can put the flag's name there. */
  readonly problem?: string;

  constructor(code: Code, message: string, options: LlmkitErrorOptions = {}) {
    super(message, options);
    this.code = code;
    this.kind = new.target.codes[code] ?? "run";
    this.option = options.option;
    this.problem = options.problem;
  }

  /** Makes the error "OPTION PROBLEM", such as "repeat must be at least 1". */
  static invalidOption<Thrown>(this: OptionErrorClass<Thrown>, option: string, problem: string): Thrown {
    return new this("invalid-option", `${option} ${problem}`, { option, problem });
  }

  /** Blames an option with a message that is a sentence of its own, and does not start with the option's name. */
  static blameOption<Thrown>(this: OptionErrorClass<Thrown>, option: string, message: string): Thrown {
    return new this("invalid-option", message, { option });
  }

  /** Gives another package's error one of this package's codes, and keeps the option that it blames. */
  static wrap<Code extends string, Thrown>(
    this: new (
      code: Code,
      message: string,
      options: LlmkitErrorOptions,
    ) => Thrown,
    code: NoInfer<Code>,
    cause: unknown,
  ): Thrown {
    const { message, option, problem } = errorData(cause);
    return new this(code, message, { option, problem, cause });
  }
}

/** A package's error class that has the code `invalid-option`. */
export type OptionErrorClass<Thrown = Error> = new (
  code: "invalid-option",
  message: string,
  options: LlmkitErrorOptions,
) => Thrown;

export type CoreErrorCode = keyof typeof CoreError.codes;

export class CoreError extends LlmkitError<CoreErrorCode> {
  static override readonly codes = {
    unreadable: "usage",
    "not-text": "usage",
    unwritable: "run",
    "lock-failed": "run",
  } as const;

  override readonly name = "CoreError";
}

/** The message of anything caught. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of anything caught, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === "string" ? code : undefined;
}

/** Anything caught, as plain data. An error without a code gets the code `failed`. */
export function errorData(error: unknown): ErrorData {
  const data: ErrorData = { code: codeOf(error) ?? "failed", message: messageOf(error) };
  const { option, problem } = (error ?? {}) as { option?: unknown; problem?: unknown };
  if (typeof option === "string") data.option = option;
  if (typeof problem === "string") data.problem = problem;
  return data;
}

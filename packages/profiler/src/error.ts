import { errorData, LlmkitError } from "@llmkit/core";

export type ProfilerErrorCode = keyof typeof ProfilerError.codes;

/** Every error this package throws, apart from an aborted signal's reason. Branch on `code`. */
export class ProfilerError extends LlmkitError<ProfilerErrorCode> {
  static override readonly codes = {
    "invalid-option": "usage",
    "bad-model": "usage",
    "bad-profile": "usage",
    unwritable: "usage",
    busy: "usage",
    // The server, or aiconfigurator, is not there or has gone.
    unavailable: "run",
  } as const;

  override readonly name = "ProfilerError";
}

/** Blames an option with a message that is a sentence of its own, and does not start with the option's name. */
export function blameOption(option: string, message: string): ProfilerError {
  return new ProfilerError("invalid-option", message, { option });
}

/** Gives another package's error one of this package's codes, and keeps the option that it blames. */
export function wrapError(code: ProfilerErrorCode, cause: unknown): ProfilerError {
  const { message, option, problem } = errorData(cause);
  return new ProfilerError(code, message, { option, problem, cause });
}

import { LlmkitError } from "@llmkit/core";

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

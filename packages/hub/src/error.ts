import { LlmkitError } from "@llmkit/core";

export type HubErrorCode = keyof typeof HubError.codes;

/** Every error that this package throws, apart from an aborted signal's reason. Branch on `code`. */
export class HubError extends LlmkitError<HubErrorCode> {
  static override readonly codes = {
    /** A file name, a revision, the endpoint or the token is malformed. */
    "invalid-argument": "usage",
    /** There is no such folder, model, revision or file, or the file is not cached and the hub is off limits. */
    "not-found": "usage",
    /** The hub wants a token, or another token. It also answers so for a name that does not exist. */
    "access-denied": "usage",
    /** The hub could not be reached, failed, or stopped sending. */
    "download-failed": "run",
    /** The cache cannot take the file. */
    unwritable: "run",
  } as const;

  override readonly name = "HubError";
}

/** The model has no such file. Any other `not-found` means that the file could not be looked for. */
export class AbsentFileError extends HubError {
  /** False for a mirror's bare 404, which a mistyped endpoint gives too. */
  readonly isConfirmed: boolean;

  constructor(message: string, { isConfirmed }: { isConfirmed: boolean }) {
    super("not-found", message);
    this.isConfirmed = isConfirmed;
  }
}

/** A download failed in a way that often passes, so it is tried again. */
export class PassingError extends HubError {
  /** How long the hub asked to be left alone. */
  readonly askedWaitS?: number;

  constructor(message: string, { askedWaitS, cause }: { askedWaitS?: number; cause?: unknown }) {
    super("download-failed", message, { cause });
    this.askedWaitS = askedWaitS;
  }
}

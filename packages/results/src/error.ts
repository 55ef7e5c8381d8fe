import { LlmkitError } from "@llmkit/core";

export type ResultErrorCode = keyof typeof ResultError.codes;

/** Every error that this package throws. Branch on `code`; messages may be reworded. */
export class ResultError extends LlmkitError<ResultErrorCode> {
  static override readonly codes = {
    /** The file system refused to read a file or a folder. */
    unreadable: "usage",
    /** The file system refused to write a file. */
    unwritable: "run",
    /** The input is not a result document, or is a damaged one. */
    "invalid-result": "usage",
    /** A later llmkit wrote the document. */
    "newer-format": "usage",
    /** The two sides share no case, or one side holds unmerged ranks. */
    "not-comparable": "usage",
    /** The documents are not the ranks of one run, each given once. */
    "not-mergeable": "usage",
    /** `option` names the option that is wrong. */
    "invalid-option": "usage",
  } as const;

  override readonly name = "ResultError";
}

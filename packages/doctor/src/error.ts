export type DoctorErrorCode = "invalid-option";

/** A check that fails is a finding, not an error. */
export class DoctorError extends Error {
  override readonly name = "DoctorError";
  readonly code: DoctorErrorCode = "invalid-option";
  /** The option to change. */
  readonly option: string;

  constructor(option: string, problem: string) {
    super(`${option} ${problem}`);
    this.option = option;
  }
}

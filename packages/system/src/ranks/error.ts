/**
 * - `invalid-place`: the rank or the size cannot be right.
 * - `cannot-meet`: the folder or the port cannot be used.
 * - `ranks-missing`: some never came.
 * - `ranks-differ`: they were not given the same work.
 * - `rank-lost`: another rank failed or died.
 */
export type RankErrorCode = "invalid-place" | "cannot-meet" | "ranks-missing" | "ranks-differ" | "rank-lost";

export class RankError extends Error {
  override readonly name = "RankError";

  constructor(
    readonly code: RankErrorCode,
    message: string,
    /** The option to change, where one is to blame. */
    readonly option?: string,
  ) {
    super(message);
  }
}

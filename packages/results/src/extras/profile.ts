// What a sweep of profile-decode adds to its result.
import type * as Zod from "zod";
import type { ResultDocument } from "../document.js";

export interface ProfileResult extends ResultDocument {
  profile: ProfileSummary;
}

/** The deployment's limits, which bound the points of a sweep. */
export interface ProfileLimits {
  maxKvTokens: number;
  maxContextLength: number;
  maxRunningRequests?: number;
  attentionDpSize: number;
}

export interface ProfileSummary extends Partial<ProfileLimits> {
  /** The npz files and the plots that were written. */
  files: string[];
  /** True when `maxRunningRequests` was found from the token times, and is not the limit that was stated. */
  foundRunningLimit?: boolean;
  /** The request lengths at which the KV pool held fewer requests than `maxKvTokens` implies. */
  kvLimits?: KvLimit[];
  /** The codes of the warnings that the written profile keeps, and that a plan will repeat. */
  doubts: string[];
  /** How many of the points an earlier, unfinished run measured. */
  resumed: number;
  /** The interpolation error of an adaptive sweep, in percent. */
  leaveOneOutError?: number;
}

/** With requests of `requestTokens`, the KV pool held `kvTokens`, and is not known to hold more. */
export interface KvLimit {
  requestTokens: number;
  kvTokens: number;
}

export function profileReader(z: typeof Zod) {
  return z.object({
    maxKvTokens: z.number().optional(),
    leaveOneOutError: z.number().optional(),
    maxRunningRequests: z.number().optional(),
    foundRunningLimit: z.boolean().optional(),
  });
}

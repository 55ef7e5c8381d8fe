// A trial of tune-serving as it is saved, and how its outcomes are told apart.
import { type ServingOutcome, type ServingTrial, servingOutcomes, type Warning } from "@llmkit/results";
import { z } from "zod";
import type { TrialFormat } from "../../run/state.js";

/** Each reply's length as a share of the length that was asked for, added up. */
export interface ReplyLengths {
  count: number;
  sum: number;
  sumOfSquares: number;
  /** Whether the server was told to run each reply to its length, and is one that obeys. */
  mustBeWhole: boolean;
}

/** What a trial's loads showed. */
export interface TrialMeasures extends Pick<ServingTrial, "isShort" | "score" | "figures" | "limit"> {
  /** Where a search for the rate ends between two rates, this is the higher, and `score` is the lower. */
  maxScore?: number;
  /** What the search climbs. It is about the score, and still ranks the flag sets whose score is 0. */
  merit?: number;
  /** The same for the short load, to be compared only with other short loads. */
  shortMerit?: number;
  replies?: ReplyLengths;
}

/** The part of a trial that the search reads. */
export interface SearchTrial
  extends TrialMeasures,
    Pick<ServingTrial, "number" | "phase" | "outcome" | "message" | "durationS"> {
  /** The flag set's index in the space, or null for the defaults. */
  set: number | null;
  /** The two trials of a confirmation's pair share this number. */
  pair?: number;
  /** The indexes of the known questions that the server answered rightly. */
  rightAnswers?: number[];
  /** Whether the chat route took every one of those questions. */
  hasChat?: boolean;
  /** Set on a saved trial that no longer says anything of its flags. It still counts as a launch. */
  isVoid?: boolean;
}

export interface SavedServingTrial extends ServingTrial, SearchTrial {
  /** How long the server was given to start. */
  startTimeoutMs: number;
  /** The workload, as `bench-serving` states it. */
  params?: Record<string, unknown>;
  /** What the load doubted of its own figures. */
  doubts: Warning[];
}

const count = z.int().min(0);
const figure = z.number().min(0).optional();

export const servingTrialFormat: TrialFormat = {
  name: "llmkit-serving-tuner/1",
  schema: z.looseObject({
    number: count,
    phase: z.enum(["search", "confirmation"]),
    set: count.nullable(),
    pair: count.optional(),
    flags: z.looseObject({}).nullable(),
    outcome: z.enum(servingOutcomes),
    lines: z.array(z.string()),
    score: figure,
    maxScore: figure,
    merit: figure,
    shortMerit: figure,
    figures: z.record(z.string(), z.number()).optional(),
    replies: z
      .object({ count, sum: z.number(), sumOfSquares: z.number(), mustBeWhole: z.boolean() })
      .optional(),
    rightAnswers: z.array(count).optional(),
    hasChat: z.boolean().optional(),
    doubts: z.array(z.looseObject({ code: z.string(), message: z.string() })),
    startedAt: z.iso.datetime(),
    durationS: z.number(),
    startTimeoutMs: z.number(),
    log: z.string(),
  }),
};

export function lacksAnyMemory({ outcome }: Pick<SearchTrial, "outcome">): boolean {
  return outcome === "gpu-oom" || outcome === "host-oom";
}

const MACHINE_FAULTS: ServingOutcome[] = [
  "port-in-use",
  "needs-remote-code",
  "engine-missing",
  "gpu-busy",
  "not-released",
];
/** The defaults hold no varied flag, so with these the user's own command is at fault, or nothing can be measured. */
const COMMAND_FAULTS: ServingOutcome[] = ["bad-flag", "bad-model", "buffered"];

/** Whether the trial failed for a reason that no choice of flags can mend. It stops the run, and is no finding. */
export function isSetUpFault({ set, outcome }: Pick<SearchTrial, "set" | "outcome">): boolean {
  return MACHINE_FAULTS.includes(outcome) || (set === null && COMMAND_FAULTS.includes(outcome));
}

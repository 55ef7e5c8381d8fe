// Finds the trials that were fast and wrong. A flag set is held to what the defaults did, since a model may know few
// of the answers, and a server may stop its replies early under any flags.
import { knownQuestions } from "@llmkit/load";
import { isSetUpFault, type ReplyLengths, type SearchTrial } from "../trial/trial.js";

/** Replies that end by themselves vary in length. They count as shorter beyond this many standard errors... */
const SHORTER_STANDARD_ERRORS = 3;
/** ...and this share of their length. */
const SHORTER_SHARE = 0.02;

export interface Reference {
  /** The known questions that a flag set must answer rightly. Undefined before any server has been asked. */
  rightAnswers?: number[];
  /** Whether the defaults took those questions on the chat route. */
  hasChat?: boolean;
  replies?: ReplyLengths;
}

type Flaw = Required<Pick<SearchTrial, "outcome" | "message">>;

/** The trials that say something of their flags, with the outcome of each flawed one changed. */
export function findingsOf<Each extends SearchTrial>(trials: readonly Each[]): Each[] {
  return judged(trials).filter(
    (trial, index) => !trial.isVoid && !isSetUpFault(trial) && !mayBeChance(trials, index),
  );
}

/**
 * Another process can take a free port, and a busy machine can bunch one load's replies. Such a trial counts only if
 * the last trial of the same flag set ended alike.
 */
export function mayBeChance(trials: readonly SearchTrial[], index: number): boolean {
  const { set, outcome } = trials[index];
  if (outcome !== "port-in-use" && outcome !== "buffered") return false;
  const earlier = trials.slice(0, index).findLast((trial) => trial.set === set);
  return earlier?.outcome !== outcome;
}

export function judged<Each extends SearchTrial>(trials: readonly Each[]): Each[] {
  const reference = referenceOf(trials);
  return trials.map((trial) => {
    // The defaults' answers are the standard, so the defaults cannot lose any.
    const checked = trial.set === null ? { replies: trial.replies } : trial;
    const flaw = trial.outcome === "passed" ? findFlaw(checked, reference) : undefined;
    return flaw ? { ...trial, ...flaw, score: undefined } : trial;
  });
}

/**
 * The defaults' answers and replies. Where they did not run, the flag sets that did best stand in for them. A trial whose
 * replies were all whole shows that they can be, so it is the reference even for the defaults.
 */
export function referenceOf(trials: readonly SearchTrial[]): Reference {
  const passed = trials.filter(({ outcome, phase }) => outcome === "passed" && phase === "search");
  const defaults = passed.find(({ set }) => set === null);
  const answers = passed.flatMap(({ rightAnswers }) => (rightAnswers ? [rightAnswers] : []));
  const replies = passed.flatMap((trial) =>
    trial.score !== undefined && trial.replies?.count ? [trial.replies] : [],
  );
  return {
    rightAnswers: defaults?.rightAnswers ?? answers.toSorted((a, b) => b.length - a.length)[0],
    hasChat: defaults?.hasChat,
    replies:
      replies.find(areAllWhole) ?? defaults?.replies ?? replies.toSorted((a, b) => meanOf(b) - meanOf(a))[0],
  };
}

export function areAllWhole({ mustBeWhole, sum, count }: ReplyLengths): boolean {
  return mustBeWhole && sum === count;
}

export function findFlaw({ rightAnswers, replies }: Reference, reference: Reference): Flaw | undefined {
  const lost = rightAnswers
    ? (reference.rightAnswers ?? []).filter((index) => !rightAnswers.includes(index))
    : [];
  if (lost.length > 0) {
    const example = knownQuestions[lost[0]]?.question;
    const message = `it lost ${lost.length} of ${reference.rightAnswers?.length} known answers, such as "${example}"`;
    return { outcome: "wrong-answers", message };
  }
  if (replies?.count && reference.replies?.count && isShorter(replies, reference.replies)) {
    const percent = (lengths: ReplyLengths): string => `${Math.floor(1000 * meanOf(lengths)) / 10}%`;
    const message = `its replies had ${percent(replies)} of the tokens asked for, and not ${percent(reference.replies)}`;
    return { outcome: "short-replies", message };
  }
  return undefined;
}

function isShorter(replies: ReplyLengths, reference: ReplyLengths): boolean {
  const shortfall = meanOf(reference) - meanOf(replies);
  if (areAllWhole(reference)) return shortfall > 0;
  const standardError = Math.sqrt(varianceOfMean(replies) + varianceOfMean(reference));
  return shortfall > Math.max(SHORTER_STANDARD_ERRORS * standardError, SHORTER_SHARE * meanOf(reference));
}

function meanOf({ count, sum }: ReplyLengths): number {
  return sum / count;
}

function varianceOfMean(lengths: ReplyLengths): number {
  const { count, sumOfSquares } = lengths;
  return count < 2 ? Infinity : Math.max(0, sumOfSquares / count - meanOf(lengths) ** 2) / (count - 1);
}

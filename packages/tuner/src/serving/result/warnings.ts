// What a reader must know before trusting an answer of tune-serving. docs/tune-serving.md lists the codes.
import type { ServingTuning, Warning } from "@llmkit/results";
import type { ServingJob } from "../job.js";
import { areAllWhole, referenceOf } from "../search/judge.js";
import type { SavedServingTrial } from "../trial/trial.js";
import type { Sides } from "./cases.js";

/** A gain that the interval allows is worth another look from this size on. */
const NOTABLE_GAIN = 0.1;
/** With this share of good requests on both sides, goodput is only the rate that was offered. */
const ALL_GOOD_SHARE = 0.99;
/** Below this share, the load is past what the server can do within the limits. */
const FEW_GOOD_SHARE = 0.5;

interface Facts {
  job: ServingJob;
  tuning: ServingTuning;
  findings: readonly SavedServingTrial[];
  sides: Sides;
}

export function servingWarnings(facts: Facts): Warning[] {
  if (!facts.tuning.answer) return [];
  return [searchDoubts, loadDoubts, loadFit, uncheckedAnswers, shortReplies, remainingLimit].flatMap(
    (check) => [...check(facts)],
  );
}

function* searchDoubts({
  tuning: { answer, best, confirmation, stoppedBy, sets },
}: Facts): Iterable<Warning> {
  if (stoppedBy === "max-launches" || stoppedBy === "max-time") {
    const message = `the budget ended the run after ${sets.tried} of ${sets.total} flag sets, so a better one may be untried`;
    yield { code: "search-cut", severity: "inconclusive", message };
  }
  if (!best) {
    const message =
      "no flag set both passed its trial and met the limits, so none was compared with the defaults";
    yield { code: "no-candidate", severity: "inconclusive", message };
  }
  if (answer?.verdict !== "no-better" || !confirmation) return;
  // The warning follows the interval that is shown, which is that of the share wherever there is one.
  const highestGain = confirmation.gain?.high ?? confirmation.difference.high / confirmation.defaultsScore;
  if (highestGain > NOTABLE_GAIN) {
    const message = `${confirmation.pairs.length} pairs varied too much to rule out a gain of ${100 * NOTABLE_GAIN}%; use a longer load or more pairs`;
    yield { code: "gain-unresolved", severity: "inconclusive", message };
  }
}

/** Each kind of doubt that a load of the confirmation had, once. */
function* loadDoubts({ sides }: Facts): Iterable<Warning> {
  for (const [side, trials] of Object.entries(sides)) {
    const doubts = new Map(trials.flatMap((trial) => trial.doubts).map((doubt) => [doubt.code, doubt]));
    for (const doubt of doubts.values()) yield { ...doubt, case: side };
  }
}

function* loadFit({ job, tuning, sides }: Facts): Iterable<Warning> {
  const sharesOf = (trials: SavedServingTrial[]): number[] =>
    trials.map(({ figures }) => figures?.goodputShare ?? 0);
  const served = sharesOf(tuning.answer?.verdict === "no-better" ? sides.defaults : sides.best);
  if (tuning.objective === "rate" || served.length === 0) return;

  const isAllGood = sharesOf([...sides.defaults, ...sides.best]).every((share) => share >= ALL_GOOD_SHARE);
  if (isAllGood && job.settings.requestRate !== undefined && tuning.answer?.verdict === "no-better") {
    const message =
      "the defaults already meet the limits at this rate, so no flags can raise goodput; search for the rate instead";
    yield { code: "light-load", severity: "note", message };
  }
  if (served.every((share) => share === 0)) {
    yield { code: "limits-unmet", severity: "failure", message: "no request of the answer met the limits" };
  } else if (served.every((share) => share < FEW_GOOD_SHARE)) {
    const message =
      "most requests miss the limits even with the answer, so this load is too heavy for the server";
    yield { code: "heavy-load", severity: "inconclusive", message };
  }
}

function* uncheckedAnswers({ findings }: Facts): Iterable<Warning> {
  if (referenceOf(findings).rightAnswers?.length !== 0) return;
  const message =
    "the model answered none of the known questions, so flags that spoil its replies would not show";
  yield { code: "answers-unchecked", severity: "note", message };
}

function* shortReplies({ findings }: Facts): Iterable<Warning> {
  const { replies } = referenceOf(findings);
  if (!replies?.mustBeWhole || areAllWhole(replies)) return;
  const message =
    "replies stopped before the length asked for under every flag set, so the figures are for shorter replies";
  yield { code: "short-outputs", severity: "inconclusive", message };
}

/** A limit that still holds the answer back, and that the search could not raise any further. */
function* remainingLimit({ job, tuning, sides }: Facts): Iterable<Warning> {
  const { limit, flags } = sides.best.at(-1) ?? {};
  if (!limit || !flags || tuning.answer?.verdict === "no-better") return;
  const canRise = job.axes.some(
    ({ raises, name, labels }) => raises === limit.kind && flags[name] !== labels.at(-1),
  );
  if (canRise) return;
  yield {
    code: "limit-remains",
    severity: "note",
    message: `the space goes no higher, but with the answer ${limit.message}`,
  };
}

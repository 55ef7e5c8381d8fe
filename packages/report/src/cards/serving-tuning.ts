// The headline of `llmkit tune-serving`. Every figure on it is from the confirmation, because the search's own
// figures flatter the flag set that it picked.
import type { Case } from "@llmkit/results";
import { flagsText, valueText } from "../flag-sets.js";
import {
  formatChange,
  formatCount,
  formatDifference,
  formatFigure,
  formatList,
  inSentence,
  joinPresent,
  titleOf,
} from "../format.js";
import { limitsText } from "../limits.js";
import { getOwn } from "../lists.js";
import type { Headline, Tile } from "../outline-types.js";
import {
  bestSetName,
  hasVerdict,
  hasWinner,
  type ServingTuning,
  scoreTitle,
  tailShortage,
} from "../serving-tuning.js";
import { numberTiles, presentFacts } from "./tiles.js";

const BUDGET_FLAGS: Record<string, string> = { "max-launches": "--max-launches", "max-time": "--max-time" };

export function servingTuningHeadline(tuning: ServingTuning, cases: Case[]): Headline {
  const { answer, best, limits, space, trials } = tuning;
  const isWon = hasWinner(tuning);
  const varied = space.map(({ name, values }) => `${name}=${values.map(valueText).join(",")}`);
  const commandLabel = isWon ? "Start the server with these flags" : "Start the server with the defaults";
  return {
    ...verdictWords(tuning),
    tiles: [
      ...(answer ? [...gainTiles(tuning), ...sideTiles(tuning, cases)] : []),
      ...numberTiles([{ label: "Launches", value: trials.length }]),
    ],
    facts: presentFacts({
      "Best candidate": !isWon && best && `${flagsText(best.flags)}, which is not confirmed`,
      Limits: joinPresent(
        [limits.percentile !== undefined && `At p${limits.percentile}`, limitsText(limits)],
        ", ",
      ),
      Varied: formatList(varied, Infinity),
      Search: searchText(tuning),
    }),
    commands: answer && [{ label: commandLabel, text: answer.command }],
  };
}

function verdictWords(tuning: ServingTuning): Pick<Headline, "title" | "note" | "tone"> {
  const { answer, confirmation } = tuning;
  if (!answer) return { title: "The tuning ended without an answer", tone: "bad" };
  const serveWith = `Serve with ${flagsText(answer.flags)}`;
  if (hasVerdict(tuning, "defaults-failed")) {
    return { title: serveWith, note: "The defaults cannot serve this load, so there is no gain to state." };
  }
  const evidence =
    confirmation &&
    joinPresent(
      [
        `The figures are from ${formatCount(confirmation.pairs.length, "pair")} of fresh launches against the defaults.`,
        tuning.objective === "rate" && "Each side's latencies are at its own highest rate.",
      ],
      " ",
    );
  if (hasVerdict(tuning, "better")) return { title: serveWith, note: evidence, tone: "good" };
  if (!hasVerdict(tuning, "no-better")) return { title: `The verdict is ${answer.verdict}`, tone: "warn" };
  return {
    title: "No better than the defaults",
    note: joinPresent(["No flag set was shown to beat them.", evidence], " "),
  };
}

function gainTiles(tuning: ServingTuning): Tile[] {
  const { confirmation } = tuning;
  if (!confirmation) return [];
  const { gain, difference } = confirmation;
  const { estimate, low, high, confidence } = gain ?? difference;
  // A gain over defaults that serve next to nothing has no meaning as a share.
  const format = gain ? formatChange : formatDifference;
  const isConfirmed = hasVerdict(tuning, "better");
  return [
    {
      label: isConfirmed
        ? `Confirmed gain in ${inSentence(scoreTitle(tuning))}`
        : "Difference, not confirmed",
      value: format(estimate),
      unit: gain ? undefined : "requests/s",
      tone: isConfirmed ? "good" : undefined,
      note: `${formatFigure(100 * confidence)}%: ${format(low)} to ${format(high)}`,
    },
  ];
}

/** The score and the tails of the flags to serve with. The other side's figure stands under each. */
function sideTiles(tuning: ServingTuning, cases: Case[]): Tile[] {
  const [best, defaults] = ["best", "defaults"].map((side) => cases.find(({ name }) => name === side));
  const isWon = hasWinner(tuning);
  const answered = isWon ? best : defaults;
  const other = isWon ? defaults : best;
  const scoreName = tuning.objective === "rate" ? "max_request_rate" : "goodput_per_s";
  const shortage = tailShortage(tuning.trials.filter(({ phase }) => phase === "confirmation"));
  const limitByTail = { ttft_p99_ms: tuning.limits.ttftMs, tpot_p99_ms: tuning.limits.tpotMs };
  return [scoreName, ...Object.keys(limitByTail)].flatMap((name) => {
    const metric = getOwn(answered?.metrics, name);
    if (!metric) return [];
    const otherValue = getOwn(other?.metrics, name)?.value;
    const otherName = isWon ? "defaults" : bestSetName(tuning);
    // The best goodput can come with a tail that misses its limit.
    const isOverLimit = metric.value > (getOwn(limitByTail, name) ?? Infinity);
    const notes = [
      isOverLimit && "over the limit",
      otherValue !== undefined && `${otherName}: ${formatFigure(otherValue)}`,
      name !== scoreName && shortage,
    ];
    return {
      label: name === scoreName ? scoreTitle(tuning) : titleOf(name),
      value: formatFigure(metric.value),
      unit: metric.unit,
      tone: isOverLimit ? "warn" : undefined,
      note: joinPresent(notes, "; "),
    };
  });
}

function searchText({ sets, trials, stoppedBy }: ServingTuning): string {
  const failedCount = trials.filter(({ outcome }) => outcome !== "passed").length;
  const budgetFlag = getOwn(BUDGET_FLAGS, stoppedBy);
  const sentences = [
    `It tried ${formatFigure(sets.tried)} of ${formatCount(sets.total, "flag set")}.`,
    sets.pruned > 0 && `It ruled out ${formatFigure(sets.pruned)} more, since a smaller one lacked memory.`,
    failedCount > 0 && `${formatFigure(failedCount)} of the launches did not pass.`,
    budgetFlag && `${budgetFlag} ended it, so a better flag set may remain.`,
  ];
  return joinPresent(sentences, " ");
}

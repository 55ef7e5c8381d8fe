import { kinds } from "../clients/index.js";
import { matches } from "../compare/pattern.js";
import type { Rule } from "../recording/manifest.js";
import type { LoadedSuite } from "./load.js";
import type { PlannedFile } from "./outputs.js";
import type { PlannedExperiment } from "./plan.js";

/** Gives each file the rules that concern it. A rule that concerns nothing could never fail, so it is refused. */
export function assignRules({ file, suite }: LoadedSuite, experiments: PlannedExperiment[]): void {
  for (const list of ["facts", "timings"] as const) {
    for (const [index, given] of (suite[list] ?? []).entries()) {
      const {
        experiment = "*",
        client = "*",
        ...rule
      }: Rule & { experiment?: string; client?: string } = given;
      const narrow = <Item>(
        key: string,
        pattern: string,
        items: Item[],
        namesOf: (item: Item) => string[],
      ): Item[] => {
        const kept = items.filter((item) => namesOf(item).some((name) => mayMatch(pattern, name)));
        if (kept.length > 0) return kept;
        const known = [...new Set(items.flatMap(namesOf))].join(", ") || "none";
        throw file.errorAt([list, index, key], `matches no ${key}; known: ${known}`);
      };
      const subject = list === "facts" ? "fact" : "timing";
      const files = narrow("experiment", experiment, experiments, ({ name }) => [name]).flatMap(
        (each) => each.files,
      );
      const ofClient = narrow("client", client, files, (each) => [each.client]);
      const namesIn = ({ kind, settings }: PlannedFile): string[] => kinds[kind].names(settings)[list];
      const concerned = narrow(subject, rule[subject] as string, ofClient, namesIn);
      const problem = problemOf(rule);
      if (problem) throw file.errorAt([list, index], problem);
      for (const each of concerned) each.rules.push(rule);
    }
  }
}

/** A name that ends in `*` stands for those that only a recording can tell, such as a server's metrics. */
function mayMatch(pattern: string, name: string): boolean {
  return matches(pattern, name) || (name.endsWith("*") && pattern.startsWith(name.slice(0, -1)));
}

function problemOf({ timing, ignore, equals, tolerance, min, max }: Rule): string | undefined {
  const limits = [equals, tolerance, min, max].filter((each) => each !== undefined).length;
  if (timing !== undefined && limits === 0) return "needs a tolerance, a min or a max";
  if (ignore && limits > 0) return "cannot both ignore a fact and limit it";
  return min !== undefined && max !== undefined && min > max ? "has a min above its max" : undefined;
}

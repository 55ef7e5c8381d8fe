// Sorts the cases of all the results into histories, each of one workload on one deployment. The cases are first
// grouped by workload, and each group is then split by one fact of the setup after another.
import { groupBy } from "@llmkit/core";
import { greatest } from "d3-array";
import type { History, HistoryEntry, RunSummary } from "../run-types.js";
import { DEPLOYMENT_FACTS, SUBJECT_FACTS, setupLabels } from "../setup.js";

/** The histories of each workload. `runs` are oldest first. */
export function historiesOf(runs: readonly RunSummary[]): History[][] {
  const wholeRuns = runs.filter(({ isUnmergedRank }) => !isUnmergedRank);
  const entries = wholeRuns.flatMap((run) => run.cases.map((summary) => ({ run, summary })));
  return groupBy(entries, ({ summary }) => summary.identity).map((workload) => {
    let groups = [workload];
    for (const fact of SUBJECT_FACTS) groups = groups.flatMap((group) => splitBySubject(group, fact));
    for (const fact of DEPLOYMENT_FACTS) groups = groups.flatMap((group) => splitByDeployment(group, fact));
    const setups = groups.map((group) => group[group.length - 1].summary.setup);
    const subjects = setupLabels(setups, SUBJECT_FACTS);
    // The labels name the deployment only where the subject does not tell the histories apart.
    const areSubjectsDistinct = new Set(subjects).size === groups.length;
    const labels = areSubjectsDistinct
      ? subjects
      : setupLabels(setups, [...SUBJECT_FACTS, ...DEPLOYMENT_FACTS]);
    return groups.map((group, at) => ({ entries: group, label: labels[at] }));
  });
}

/** A result that does not record the fact, as an older one may not, stays with the others while they all agree. */
function splitBySubject(entries: HistoryEntry[], fact: string): HistoryEntry[][] {
  const known = new Set(entries.flatMap(({ summary }) => summary.setup.get(fact) ?? []));
  return known.size > 1 ? groupBy(entries, ({ summary }) => summary.setup.get(fact)) : [entries];
}

/**
 * Deployments that were in use over the same period get a history each. One that replaced another continues its
 * history, because a nightly job may get a new address or machine in every run and must still see a regression.
 */
function splitByDeployment(entries: HistoryEntry[], fact: string): HistoryEntry[][] {
  const first = entries[0].summary.setup.get(fact);
  if (entries.every(({ summary }) => summary.setup.get(fact) === first)) return [entries];
  const histories: HistoryEntry[][] = [];
  for (const deployment of groupBy(entries, ({ summary }) => summary.setup.get(fact))) {
    const startedMs = deployment[0].run.startedMs;
    const ended = histories.filter((history) => history[history.length - 1].run.startedMs < startedMs);
    const replaced = greatest(ended, ({ length }) => length);
    if (replaced) {
      for (const entry of deployment) replaced.push(entry);
    } else {
      histories.push(deployment);
    }
  }
  return histories;
}

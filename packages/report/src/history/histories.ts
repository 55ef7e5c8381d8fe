// Sorts the cases of all the results into histories, each of one workload on one deployment.
import { groupBy } from "@llmkit/core";
import { greatest } from "d3-array";
import type { CaseDigest, Run } from "../runs.js";
import { DEPLOYMENT_FACTS, SUBJECT_FACTS, setupLabels } from "../setup.js";

export interface Entry {
  run: Run;
  each: CaseDigest;
}

export interface History {
  /** Oldest first. */
  entries: Entry[];
  /** What tells it from the other histories of its workload, such as `model=a`. Empty if it is the only one. */
  label: string;
}

/** The histories of each workload. `runs` are oldest first. */
export function historiesOf(runs: readonly Run[]): History[][] {
  const entries = runs.flatMap((run) => (run.isPart ? [] : run.cases.map((each) => ({ run, each }))));
  return groupBy(entries, ({ each }) => each.identity).map((workload) => {
    let groups = [workload];
    for (const fact of SUBJECT_FACTS) groups = groups.flatMap((group) => splitBySubject(group, fact));
    for (const fact of DEPLOYMENT_FACTS) groups = groups.flatMap((group) => splitByDeployment(group, fact));
    const setups = groups.map((group) => group[group.length - 1].each.setup);
    const subjects = setupLabels(setups, SUBJECT_FACTS);
    const isEnough = new Set(subjects).size === groups.length;
    const labels = isEnough ? subjects : setupLabels(setups, [...SUBJECT_FACTS, ...DEPLOYMENT_FACTS]);
    return groups.map((group, at) => ({ entries: group, label: labels[at] }));
  });
}

/** A result that does not record the fact, as an older one may not, stays with the others while they all agree. */
function splitBySubject(entries: Entry[], fact: string): Entry[][] {
  const known = new Set(entries.flatMap(({ each }) => each.setup.get(fact) ?? []));
  return known.size > 1 ? groupBy(entries, ({ each }) => each.setup.get(fact)) : [entries];
}

/**
 * Deployments that were in use over the same period get a history each. One that replaced another continues its
 * history, because a nightly job may get a new address or machine in every run and must still see a regression.
 */
function splitByDeployment(entries: Entry[], fact: string): Entry[][] {
  const first = entries[0].each.setup.get(fact);
  if (entries.every(({ each }) => each.setup.get(fact) === first)) return [entries];
  const histories: Entry[][] = [];
  for (const deployment of groupBy(entries, ({ each }) => each.setup.get(fact))) {
    const startedMs = deployment[0].run.startedMs;
    const ended = histories.filter((history) => history[history.length - 1].run.startedMs < startedMs);
    const replaced = greatest(ended, ({ length }) => length);
    if (!replaced) histories.push(deployment);
    else for (const entry of deployment) replaced.push(entry);
  }
  return histories;
}

// The document that stands for a command which gave no result, and so is judged by how long it took.
import { buildCase, type ResultDocument, typicalMetric } from "@llmkit/results";

const WALL_TIME_TOOL = "command";

/** `blank` is a document without cases, which describes this machine. */
export function wallTimeDocument(blank: ResultDocument, startedAt: Date, seconds: number): ResultDocument {
  const built = buildCase({
    name: "whole command",
    source: "measured",
    params: {},
    settings: {},
    metrics: { wall_time_ms: { ...typicalMetric("ms"), better: "lower", primary: true } },
    measurements: [
      { startedAt, durationS: seconds, complete: true, values: { wall_time_ms: 1000 * seconds } },
    ],
  });
  return { ...blank, tool: WALL_TIME_TOOL, cases: [built.case] };
}

export function isWallTime({ tool }: ResultDocument): boolean {
  return tool === WALL_TIME_TOOL;
}

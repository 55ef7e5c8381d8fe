// Which of a recording's tokens a request replays, and which are never replayed.

import type { Layout } from "@llmkit/expert-compute";
import type { Warning } from "@llmkit/results";
import type { LayerCounts } from "./hottest.js";
import type { RecordedLayer, Recording } from "./routing-file.js";
import type { Visit } from "./visit.js";

export function replayIds(recording: Recording, topK: number, visit: Visit): Int32Array {
  const recorded = layerOf(recording, visit);
  const first = firstToken(recorded, visit) * topK;
  const { ids } = recorded;
  return new Int32Array(visit.tokens * topK).map((_, slot) => ids[(first + slot) % ids.length]);
}

/** Counts and names the rows that no visit replays. A row is one token in one layer. */
export function replayWarnings(recording: Recording, visits: readonly Visit[]): Warning[] {
  const leftOut = recording.leftOut.copy();
  for (const recorded of recording.layers.values()) {
    const { places } = recorded;
    const layerVisits = visits.filter((visit) => layerOf(recording, visit) === recorded);
    const isReplayed = new Uint8Array(places.length);
    for (const visit of layerVisits) {
      const first = firstToken(recorded, visit);
      for (let token = 0; token < visit.tokens; token++) isReplayed[(first + token) % places.length] = 1;
    }
    const unused = places.filter((_, token) => !isReplayed[token]);
    const reason =
      layerVisits.length > 0 ? "the requests hold fewer tokens than the recording" : "its layer was not run";
    leftOut.addMany(unused.length, unused, reason);
  }
  return leftOut.warnings();
}

/** A recording that names no layers serves for every layer. */
export function layerOf<Layer>({ layers }: Recording<Layer>, { layer }: Visit): Layer {
  return (layers.get(layer) ?? layers.get(undefined)) as Layer;
}

/** A request's tokens are consecutive. A long recording is sampled evenly, and a short one repeats. */
function firstToken({ places }: RecordedLayer, { visit, visits, tokens }: Visit): number {
  return Math.floor(visit * Math.max(tokens, places.length / visits));
}

/** A layer's tokens by expert, in the two halves of the recording. */
export function countHalves({ ids, places }: RecordedLayer, { topK, numExperts }: Layout): LayerCounts {
  const middle = Math.ceil(places.length / 2) * topK;
  const halves = [ids.slice(0, middle), ids.slice(middle)].filter((half) => half.length > 0);
  return halves.map((half) => {
    const counts = new Float64Array(numExperts);
    for (const id of half) counts[id]++;
    return counts;
  });
}

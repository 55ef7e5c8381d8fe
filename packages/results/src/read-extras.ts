// Reads the fields that single tools add to a result document; extras/reader.ts explains them.
// This is an entry of its own, `@llmkit/results/read-extras`, because it loads zod at once. Only the report uses it.
import * as z from "zod";
import type { ResultDocument } from "./document.js";
import { type CaptureResult, captureReader } from "./extras/capture.js";
import { type DeploymentsResult, deploymentsReader } from "./extras/deployments.js";
import { checksReader, type DoctorResult } from "./extras/doctor.js";
import { type EstimateResult, estimateReader } from "./extras/estimate.js";
import { type KvCacheResult, kvCacheReader } from "./extras/kv-cache.js";
import { mergeReader } from "./extras/merge.js";
import { type ProfileResult, profileReader } from "./extras/profile.js";
import type { ReaderOf } from "./extras/reader.js";
import { SERVING_TUNING_TOOL, type ServingTuning, servingTuningReader } from "./extras/serving-tuning.js";
import { type SizingResult, sizingReader } from "./extras/sizing.js";
import { type TuningResult, tuningReader } from "./extras/tuning.js";

type Written = Required<
  TuningResult &
    ProfileResult &
    SizingResult &
    DoctorResult &
    CaptureResult &
    EstimateResult &
    KvCacheResult &
    DeploymentsResult & { servingTuning: ServingTuning }
>;

const readers = {
  tuning: tuningReader(z),
  servingTuning: servingTuningReader(z),
  merge: mergeReader(z),
  profile: profileReader(z),
  sizing: sizingReader(z),
  estimate: estimateReader(z),
  deployments: deploymentsReader(z),
  kvCache: kvCacheReader(z),
  checks: checksReader(z),
  capture: captureReader(z),
};

/** The part of each extra that its reader has checked. */
export type Extras = { [Name in keyof typeof readers]: z.output<(typeof readers)[Name]> };

// If this does not compile, a reader no longer fits the interface that its tool writes by.
readers satisfies { [Name in keyof Extras]: ReaderOf<Written[Name], Extras[Name]> };

export interface ReadExtras extends Partial<Extras> {
  /** The extras that are left out because they are damaged, each with the path of its first fault. */
  damaged: { name: string; path: string }[];
}

export function readExtras(document: ResultDocument): ReadExtras {
  const extras: ReadExtras = { damaged: [] };
  for (const [name, reader] of Object.entries(readers)) {
    const field = fieldOf(name, document);
    if (field === undefined || !(field in document)) continue;
    const { data, error } = reader.safeParse(Reflect.get(document, field));
    if (error) extras.damaged.push({ name: field, path: [field, ...error.issues[0].path].join(".") });
    else Reflect.set(extras, name, data);
  }
  return extras;
}

/** The document's field that a reader takes, if any. Two tools write `tuning`, each in a shape of its own. */
function fieldOf(reader: string, { tool }: ResultDocument): string | undefined {
  if (reader !== "tuning" && reader !== "servingTuning") return reader;
  const toolsReader = tool === SERVING_TUNING_TOOL ? "servingTuning" : "tuning";
  return reader === toolsReader ? "tuning" : undefined;
}

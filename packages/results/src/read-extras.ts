// Reads the fields that single tools add to a result document; extras/reader.ts explains them.
// This is an entry of its own, `@llmkit/results/read-extras`, because it loads zod at once. Only the report uses it.
import * as z from "zod";
import type { ResultDocument } from "./document.js";
import { type CaptureResult, captureReader } from "./extras/capture.js";
import { type DeploymentsResult, deploymentsReader } from "./extras/deployments.js";
import { checksReader, type DoctorResult } from "./extras/doctor.js";
import { type EstimateResult, estimateReader } from "./extras/estimate.js";
import { mergeReader } from "./extras/merge.js";
import { type ProfileResult, profileReader } from "./extras/profile.js";
import type { ReaderOf } from "./extras/reader.js";
import { type SizingResult, sizingReader } from "./extras/sizing.js";
import { type TuningResult, tuningReader } from "./extras/tuning.js";

type Written = Required<
  TuningResult &
    ProfileResult &
    SizingResult &
    DoctorResult &
    CaptureResult &
    EstimateResult &
    DeploymentsResult
>;

const readers = {
  tuning: tuningReader(z),
  merge: mergeReader(z),
  profile: profileReader(z),
  sizing: sizingReader(z),
  estimate: estimateReader(z),
  deployments: deploymentsReader(z),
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
    if (!(name in document)) continue;
    const { data, error } = reader.safeParse(Reflect.get(document, name));
    if (error) extras.damaged.push({ name, path: [name, ...error.issues[0].path].join(".") });
    else Reflect.set(extras, name, data);
  }
  return extras;
}

// What `llmkit doctor` adds to its result.
import type * as Zod from "zod";
import type { ResultDocument } from "../document.js";

/** It has no cases. Its `error` is set when a check is broken, or when a required check is not `ok`. */
export interface DoctorResult extends ResultDocument {
  checks: DoctorCheck[];
}

export type CheckGroup = "expert" | "gpu" | "storage" | "programs";

/** `unavailable`: not installed, or not on offer here. `broken`: installed, but it fails, crashes or hangs. */
export type CheckStatus = "ok" | "unavailable" | "broken";

export interface DoctorCheck {
  name: string;
  group: CheckGroup;
  status: CheckStatus;
  /** What the check found. */
  detail: string;
  /** The parts of llmkit that need what was checked. */
  usedBy: string;
  /** Present unless the status is `ok`. */
  fix?: string;
}

export function checksReader(z: typeof Zod) {
  return z.array(
    z.object({
      name: z.string(),
      status: z.string(),
      detail: z.string(),
      fix: z.string().optional(),
    }),
  );
}

import { findLaunchableEngine } from "@llmkit/engines";
import type { Suite } from "./schema.js";

/** The start of a server's command: the suite's own, or else its engine's. It is empty if the suite has neither. */
export function programOf({ command, engine }: Suite): readonly string[] {
  return command ?? findLaunchableEngine(engine)?.launch.program ?? [];
}

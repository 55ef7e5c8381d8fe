import { LlmkitError } from "@llmkit/core";

export type SimulatorErrorCode = keyof typeof SimulatorError.codes;

/** Every error this package throws. Branch on `code`. */
export class SimulatorError extends LlmkitError<SimulatorErrorCode> {
  static override readonly codes = {
    "invalid-option": "usage",
    /** The weights and the KV pool need more than `gpuMemoryBytes`. */
    "out-of-memory": "run",
    "port-in-use": "run",
    "cannot-listen": "run",
    /** `logFile` cannot be opened or written. */
    "log-failed": "run",
    /** The process behind `spawnSimulator` died or hung. */
    "child-failed": "run",
  } as const;

  override readonly name = "SimulatorError";
}

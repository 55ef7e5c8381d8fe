// What the tuner needs to know of an engine, beyond its record in @llmkit/engines.
//
// Engines place experts in different units, and some count the experts on the CPU. The search therefore counts
// *steps*: step 0 has no expert on the GPU, the last step has all of them, and the adapter turns a step into the
// value of the engine's flag.
import type { GetText, LaunchableEngineName } from "@llmkit/engines";
import type { TrialFigures, TrialOutcome } from "@llmkit/results";
import type { ModelFacts } from "../model/facts.js";
import type { ServerOptionName, ServerSettings } from "../server-options.js";
import type { EngineSimulation } from "../simulate/world.js";

export interface Adapter<Name extends LaunchableEngineName = LaunchableEngineName> {
  engine: Name;
  /** Other spellings that `--engine` accepts. */
  alias?: RegExp;
  /** The option that names the engine's program. */
  programOption: "python" | "program";
  installHint: string;
  /** Inherited variables whose names start with one of these and `_` can change what fits. */
  envPrefixes: string[];
  /** Whether the model is a GGUF file, and not a folder. */
  readsGguf?: boolean;
  /** Whether the engine spreads its layers over all visible GPUs, and so has no tensor-parallel size. */
  usesAllGpus?: boolean;

  /** The flag that the search sets. */
  flag: string;
  /** Where the flag says what is moved off the GPU: the metric for its value. Absent where it counts GPU experts. */
  offloadMetric?: { name: string; unit: string };
  /** The last step, at which all experts are on the GPU. */
  steps(model: ModelFacts): number;
  /** The value of `flag` at a step. */
  valueAt(step: number, model: ModelFacts): number;
  /** The share of the experts that is on the GPU at a step. Default: `step / steps`. */
  shareAt?(step: number, model: ModelFacts): number;

  /** The engine's spellings of each option that is passed as a flag with a value. The first is the one that we pass. */
  flags: Partial<Record<ServerOptionName, string[]>>;
  /** The options that `otherArgs` reads. An option that is in neither place is refused. */
  otherOptions: ServerOptionName[];
  /** The rest of the server's arguments. `isTrial` may add only what makes the log say more. */
  otherArgs(subject: AdapterSubject, point: TrialPoint, isTrial: boolean): string[];
  /** Those that differ from the option table's. */
  defaults: Partial<ServerSettings>;
  /** Replaces the defaults that the engine refuses for this model. `undefined` leaves an option to the engine. */
  defaultsFor?(model: ModelFacts): Partial<ServerSettings>;
  /** Flags that would undo the search, and are refused. */
  reservedFlags: string[];
  /** Refuses settings that a flag's name alone does not tell. It is matched against `--flag value` and `NAME=value`. */
  conflicts?: RegExp;
  /** What would stop a real launch, though not a dry or simulated run. */
  findLaunchProblem?(subject: AdapterSubject): { option: string; message: string } | undefined;
  /** A warning about settings that work, but probably not as the user meant. */
  findOddSetting?(settings: ServerSettings): string | undefined;

  overheads(subject: AdapterSubject): Overheads;
  /** How many states of linear attention the engine keeps. Default: one for each running request. */
  stateSlots?(subject: AdapterSubject): number;
  /** Where steps free unequal amounts on the fullest GPU: the figure by which a trial shows its own margin. */
  marginFigure?(subject: AdapterSubject): keyof TrialFigures | undefined;
  /** A prompt of this length takes the most memory that the engine's settings allow. */
  longPromptTokens(settings: ServerSettings): number;

  /** Makes a function that reads each line of a start into `found`. */
  logReader(subject: AdapterSubject, point: TrialPoint, found: LogFindings): (line: string) => void;
  /** A line from a server that lacked memory for a request, and took a slower path. */
  degradedLine?: RegExp;
  /** The text with which the engine confirms that it offloads, for messages. `logReader` sets `hasOffloaded` by it. */
  offloadLine?: string;
  /** Asks a ready server for the size of its KV pool, in case its log does not say. */
  readPoolTokens?(get: GetText): Promise<number | undefined>;

  /** What to do about a trial that stops the search, where the engine calls for advice of its own. */
  adviceFor?(outcome: TrialOutcome, message: string): Advice | undefined;
  /** A setting of the engine's own that would free memory, for a model that fits at no count. */
  memoryRemedy?(subject: AdapterSubject): string | undefined;

  simulation: EngineSimulation;
}

export interface AdapterSubject {
  settings: ServerSettings & { serverArgs: readonly string[]; env?: Readonly<NodeJS.ProcessEnv> };
  model: ModelFacts;
  /** The memory of each GPU that the server will use, where that is known. */
  gpuBytes?: readonly number[];
}

/** What one trial tries. */
export interface TrialPoint {
  step: number;
  poolTokens: number;
}

/** What an engine needs on a GPU beside its weights and its KV pool. The figures are guesses, which trials correct. */
export interface Overheads {
  /** For an engine that sizes the pool itself: the share of the GPU that it fills, and what it sets aside first. */
  pool?: { share: number; reservedBytes: number };
  /** For an engine that works in the memory left free: what it takes before it is ready, and what a long prompt adds. */
  working?: { startBytes: number; requestBytes: number };
}

/** What a log has shown so far. */
export interface LogFindings extends TrialFigures {
  /** The server kept a smaller KV pool than it was asked for. */
  isPoolShort?: boolean;
  /** False once the engine has begun to load without confirming that it offloads. */
  hasOffloaded?: boolean;
  hasNoGpu?: boolean;
  /** The server spread its layers over several GPUs by a rule of its own, which ignores where the experts are. */
  isSplitBlindly?: boolean;
  /** Set by a line that fails the trial, though the server may go on. */
  failure?: { outcome: TrialOutcome; message: string };
}

export interface Advice {
  fix: string;
  /** The option to change, where one is to blame. */
  option?: string;
}

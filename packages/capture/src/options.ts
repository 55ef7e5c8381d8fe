export interface SuiteOptions {
  /** `sglang` (the default), `llama-server`, or the path of a YAML file. */
  suite?: string;
  /** Default: the value of the suite's `profile-variable`, or else its first profile. */
  profile?: string;
  /** Holds the baseline `out-NAME` and the new recording `new-NAME`. Default: the current folder. */
  workDir?: string;
  /** The experiments to use. Default: all. */
  only?: readonly string[];
}

export interface CaptureOptions extends SuiteOptions {
  /** Demands a baseline to compare with, and never changes it. */
  check?: boolean;
  /** Makes a recording that passes the baseline even where there is one, with no comparison. */
  overwrite?: boolean;
  /** Keeps the experiments that passed in a run that failed or was interrupted. */
  resume?: boolean;
  /** Starts the simulator in place of the engine. */
  simulate?: boolean;
  /** Uses this running server, and starts none. */
  baseUrl?: string;
  /** Sent to the server. Default: the key in its flags or environment. */
  apiKey?: string;
  /** A key from the environment. It goes only to a running server that asks for one, by HTTPS or loopback. */
  inheritedApiKey?: string;
  /** Values for the suite's variables. */
  vars?: Readonly<Record<string, string>>;
  /** These replace the suite's own. */
  model?: string;
  port?: number;
  seed?: number;
  /** Replaces the first word of the server's command, as with another build of the engine. */
  program?: string;
  /** Added to every server's flags. */
  serverArgs?: readonly string[];
  /** Times to run each load. Default 1. */
  repeat?: number;
  /** Stops the run. The experiments that ended are kept. */
  signal?: AbortSignal;
  onProgress?(progress: CaptureProgress): void;
}

export type CaptureProgress =
  | { phase: "fetching"; model: string }
  | { phase: "starting"; experiment: string; index: number; total: number }
  | { phase: "running"; experiment: string; client: string; done?: number; total?: number }
  | { phase: "ended"; experiment: string; resumed: boolean; durationS: number; error?: string };

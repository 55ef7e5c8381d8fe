export type Engine = "sglang" | "ktransformers" | "vllm" | "llama-server";

export interface Preset {
  program: string[];
  modelArgs(model: string, args: readonly string[]): string[];
  /** Flags that can name a model in place of the `model` option. */
  modelSources: string[];
}

export const presets: Record<Engine, Preset> = {
  sglang: {
    program: ["sglang", "serve"],
    modelArgs: (model) => ["--model-path", model],
    modelSources: ["--model-path", "--model", "--config"],
  },
  ktransformers: {
    program: ["python3", "-m", "sglang.launch_server"],
    // The fork needs a folder of CPU expert weights, and that is the model's own unless they were converted.
    modelArgs: (model, args) => [
      ...["--model-path", model],
      ...(hasFlag(args, "--kt-weight-path") ? [] : ["--kt-weight-path", model]),
    ],
    modelSources: ["--model-path", "--model", "--config"],
  },
  vllm: {
    program: ["vllm", "serve"],
    modelArgs: (model) => [model],
    modelSources: ["--model", "--config"],
  },
  "llama-server": {
    program: ["llama-server"],
    modelArgs: (model) => ["--model", model],
    modelSources: ["--model", "-m", "--hf-repo", "-hf", "--model-url", "--models-dir"],
  },
};

/** The program that starts an engine, with the arguments that belong to it. */
export function engineProgram(engine: Engine): string[] {
  return [...presets[engine].program];
}

export function hasFlag(args: readonly string[], flag: string): boolean {
  return args.some((arg) => arg === flag || arg.startsWith(`${flag}=`));
}

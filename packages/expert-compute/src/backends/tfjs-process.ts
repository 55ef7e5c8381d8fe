// Finds tfjs, and starts the child process that runs it.
import { fork } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, dirname, join, resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import { messageOf } from "@llmkit/core";
import { builtFile } from "../assets.js";
import { ExpertError } from "../error.js";
import { connectRemote, type Remote } from "./remote.js";
import type { TfjsChild } from "./tfjs-child.js";

const PACKAGE = "@tensorflow/tfjs-node-gpu";
/** The end of the child's stderr is kept, since it names the libraries that did not load, and why it died. */
const KEPT_LOG_CHARACTERS = 20_000;

export interface TfjsProcess {
  call: Remote<TfjsChild>;
  usesGpu: boolean;
  /** Why the GPU that was asked for is not used. */
  gpuProblem?: string;
  /** The version of libtensorflow. */
  version: string;
  stop(): Promise<void>;
}

/** Starts TensorFlow where it can see GPU `gpuIndex` alone, or none. */
export async function startTfjs(
  threads: number,
  gpuIndex?: number,
  signal?: AbortSignal,
): Promise<TfjsProcess> {
  const folder = findPackage();
  const child = fork(builtFile("tfjs-child.js"), {
    env: tfjsEnvironment(process.env, folder, threads, gpuIndex),
    execArgv: [],
    serialization: "advanced",
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  let log = "";
  child.stderr?.on("data", (chunk) => {
    log = `${log}${chunk}`.slice(-KEPT_LOG_CHARACTERS);
  });
  const lastLogLine = () => log.trim().split("\n").at(-1);
  const closed = new Promise((done) => child.once("exit", done).once("error", done));
  const call = connectRemote<TfjsChild>(
    child,
    (request) => child.send(request),
    (reason) => `TensorFlow ended (${reason}) ${lastLogLine()}`.trim(),
  );
  const stop = async (): Promise<void> => {
    child.kill("SIGKILL");
    await closed;
  };

  signal?.addEventListener("abort", stop);
  try {
    const { usesGpu, version } = await call("open", folder);
    // The child's log comes through another pipe than its answer, and may be read just after it.
    await setImmediate();
    const gpuProblem = gpuIndex === undefined || usesGpu ? undefined : explainMissingGpu(version, log);
    return { call, usesGpu, gpuProblem, version, stop };
  } catch (cause) {
    await stop();
    signal?.throwIfAborted();
    throw unavailable(`did not load: ${messageOf(cause).split("\n")[0]}`, cause);
  } finally {
    signal?.removeEventListener("abort", stop);
  }
}

function explainMissingGpu(version: string, log: string): string {
  const failures = [...log.matchAll(/Could not load dynamic library '([^']+)'/g)].map(([, name]) => name);
  // TensorRT is optional.
  const missing = [...new Set(failures)].filter((name) => !name.startsWith("libnvinfer"));
  const cause =
    missing.length > 0
      ? `it cannot load ${missing.join(", ")}`
      : "it is a CPU build, or the driver shows it no such GPU";
  return `TensorFlow ${version} finds no usable GPU: ${cause}`;
}

export function tfjsEnvironment(
  env: NodeJS.ProcessEnv,
  folder: string,
  threads: number,
  gpuIndex?: number,
): NodeJS.ProcessEnv {
  const libraries = join(folder, "deps", "lib");
  // TensorFlow compiles some GPU kernels at run time, with the libdevice that conda puts in the libraries' prefix.
  const cudaFolder = existsSync(libraries) ? dirname(realpathSync(libraries)) : undefined;
  return {
    // The user's environment may override these, and none of those after it.
    TF_FORCE_GPU_ALLOW_GROWTH: "true",
    XLA_FLAGS: cudaFolder && `--xla_gpu_cuda_data_dir=${cudaFolder}`,
    ...env,
    // TensorFlow names a library that it cannot load only in the verbose log of its loader.
    TF_CPP_MIN_LOG_LEVEL: gpuIndex === undefined ? "2" : "0",
    TF_CPP_VMODULE: "dso_loader=1",
    CUDA_VISIBLE_DEVICES: visibleDevice(env, gpuIndex),
    // TensorFlow would otherwise round fp32 products to 10 bits on Ampere and later.
    NVIDIA_TF32_OVERRIDE: "0",
    TF_NUM_INTRAOP_THREADS: String(threads),
    TF_NUM_INTEROP_THREADS: "1",
    OMP_NUM_THREADS: String(threads),
    // A libtensorflow from conda-forge needs the newer libstdc++ beside it to load first.
    LD_LIBRARY_PATH: [libraries, env.LD_LIBRARY_PATH].filter(Boolean).join(delimiter),
  };
}

/** The value of CUDA_VISIBLE_DEVICES that shows this one GPU, or none. */
function visibleDevice(env: NodeJS.ProcessEnv, gpuIndex: number | undefined): string {
  const noDevice = "-1";
  if (gpuIndex === undefined) return noDevice;
  if (env.CUDA_VISIBLE_DEVICES === undefined) return String(gpuIndex);
  // As in PyTorch, cuda:N counts among the GPUs that are already visible.
  return env.CUDA_VISIBLE_DEVICES.split(",")[gpuIndex]?.trim() || noDevice;
}

function findPackage(): string {
  const namedFolder = process.env.LLMKIT_TFJS_DIR;
  try {
    const requireFrom = createRequire(namedFolder ? resolve(namedFolder, "index.js") : import.meta.url);
    return dirname(requireFrom.resolve(`${PACKAGE}/package.json`));
  } catch (cause) {
    const where = namedFolder ? ` in LLMKIT_TFJS_DIR (${namedFolder})` : "";
    throw unavailable(`is not installed${where}`, cause);
  }
}

function unavailable(problem: string, cause: unknown): ExpertError {
  const message = `${PACKAGE} ${problem}; the README of @llmkit/expert-compute gives the set-up`;
  return new ExpertError("backend-unavailable", message, { cause, option: "backend" });
}

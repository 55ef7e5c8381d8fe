import { fork } from "node:child_process";
import { createRequire } from "node:module";
import { delimiter, dirname, join, resolve } from "node:path";
import { messageOf } from "@llmkit/core";
import { builtFile } from "../assets.js";
import { ExpertError } from "../error.js";
import { connectRemote, type Remote } from "./remote.js";
import type { TfjsChild } from "./tfjs-child.js";

const PACKAGE = "@tensorflow/tfjs-node-gpu";

export interface TfjsProcess {
  call: Remote<TfjsChild>;
  gpu: boolean;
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
    log = `${log}${chunk}`.slice(-1000);
  });
  const closed = new Promise((done) => child.once("exit", done).once("error", done));
  const call = connectRemote<TfjsChild>(
    child,
    (request) => child.send(request),
    (why) => `TensorFlow ended (${why}) ${log.trim().split("\n").at(-1)}`.trim(),
  );
  const stop = async (): Promise<void> => {
    child.kill("SIGKILL");
    await closed;
  };

  signal?.addEventListener("abort", stop);
  try {
    return { call, stop, ...(await call("open", folder)) };
  } catch (cause) {
    await stop();
    signal?.throwIfAborted();
    throw unavailable(`did not load: ${messageOf(cause).split("\n")[0]}`, cause);
  } finally {
    signal?.removeEventListener("abort", stop);
  }
}

export function tfjsEnvironment(
  env: NodeJS.ProcessEnv,
  folder: string,
  threads: number,
  gpuIndex?: number,
): NodeJS.ProcessEnv {
  // As in PyTorch, cuda:N counts among the GPUs that are already visible.
  const visible = env.CUDA_VISIBLE_DEVICES?.split(",");
  const device = gpuIndex === undefined ? "" : visible ? visible[gpuIndex]?.trim() : String(gpuIndex);
  return {
    TF_CPP_MIN_LOG_LEVEL: "2",
    TF_FORCE_GPU_ALLOW_GROWTH: "true",
    ...env,
    CUDA_VISIBLE_DEVICES: device || "-1",
    // TensorFlow would otherwise round fp32 products to 10 bits on Ampere and later.
    NVIDIA_TF32_OVERRIDE: "0",
    TF_NUM_INTRAOP_THREADS: String(threads),
    TF_NUM_INTEROP_THREADS: "1",
    OMP_NUM_THREADS: String(threads),
    // A libtensorflow from conda-forge needs the newer libstdc++ beside it to load first.
    LD_LIBRARY_PATH: [join(folder, "deps", "lib"), env.LD_LIBRARY_PATH].filter(Boolean).join(delimiter),
  };
}

function findPackage(): string {
  const named = process.env.LLMKIT_TFJS_DIR;
  try {
    const from = createRequire(named ? resolve(named, "index.js") : import.meta.url);
    return dirname(from.resolve(`${PACKAGE}/package.json`));
  } catch (cause) {
    throw unavailable(named ? `is not installed in LLMKIT_TFJS_DIR (${named})` : "is not installed", cause);
  }
}

function unavailable(problem: string, cause: unknown): ExpertError {
  const message = `${PACKAGE} ${problem}; the README of @llmkit/expert-compute gives the set-up`;
  return new ExpertError("backend-unavailable", message, { cause, option: "backend" });
}

// The addon's source files and their compiler flags. Only the kernels are compiled for wider instruction sets,
// so one build runs on every CPU of its architecture.

/** A switch over an enum must name every enumerator, with or without a default. See formats.h. */
const EXHAUSTIVE_SWITCHES = ["-Werror=switch", "-Werror=switch-enum"];

/** Lets the compiler fuse the tile's multiplies and adds. */
const FUSED_MULTIPLY_ADD = "-ffp-contract=fast";

/**
 * @param {string} file
 * @param {string[]} flags
 * @returns {import("@llmkit/system").SourceFile}
 */
export function sourceFile(file, flags = []) {
  return { file, flags: [...flags, ...EXHAUSTIVE_SWITCHES] };
}

/**
 * @param {string} name
 * @param {string[]} instructionSets
 */
function kernelFile(name, instructionSets = []) {
  return sourceFile(`kernels/${name}.cc`, [...instructionSets, FUSED_MULTIPLY_ADD]);
}

/** @param {string} arch */
function kernelsFor(arch) {
  if (arch === "x64") {
    return [
      kernelFile("avx512", ["-mavx512f", "-mavx512bw", "-mfma"]),
      kernelFile("avx512_bf16", ["-mavx512f", "-mavx512bw", "-mfma", "-mavx512bf16"]),
      kernelFile("avx512_vnni", ["-mavx512f", "-mavx512bw", "-mfma", "-mavx512vnni"]),
      kernelFile("avx2", ["-mavx2", "-mfma", "-mf16c"]),
    ];
  }
  return arch === "arm64" ? [kernelFile("neon"), kernelFile("neon_dot", ["-march=armv8.2-a+dotprod"])] : [];
}

/**
 * Everything but the Node binding, for an architecture as `process.arch` names it.
 * @param {string} arch
 */
export function engineSources(arch) {
  return [
    ...kernelsFor(arch),
    kernelFile("portable"),
    sourceFile("dispatch.cc"),
    sourceFile("engine.cc"),
    sourceFile("expert.cc"),
    sourceFile("float_matrix.cc"),
    sourceFile("integer_matrix.cc"),
    sourceFile("placement.cc"),
    sourceFile("thread_pool.cc"),
  ];
}

/** The host's side of the cuda backend. Its kernels are compiled at run time, so the build needs no CUDA. */
export const cudaSources = ["binding", "device", "engine", "kernels", "libraries", "plan", "wave"].map(
  (name) => sourceFile(`cuda/${name}.cc`),
);

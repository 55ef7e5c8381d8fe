// Only the kernels are compiled for wider instruction sets, so one build runs on every CPU of its architecture.
const kernels = {
  x64: [
    { file: "kernels/avx512.cc", flags: ["-mavx512f", "-mavx512bw", "-mfma"] },
    { file: "kernels/avx512_bf16.cc", flags: ["-mavx512f", "-mavx512bw", "-mfma", "-mavx512bf16"] },
    { file: "kernels/avx2.cc", flags: ["-mavx2", "-mfma", "-mf16c"] },
  ],
  arm64: [{ file: "kernels/neon.cc", flags: [] }],
};

/**
 * Everything but the Node binding, for an architecture as `process.arch` names it.
 * @param {string} arch
 * @returns {import("@llmkit/system").SourceFile[]}
 */
export function engineSources(arch) {
  const forArch = arch === "x64" || arch === "arm64" ? kernels[arch] : [];
  return [
    ...[...forArch, { file: "kernels/portable.cc", flags: [] }].map(({ file, flags }) => ({
      file,
      flags: [...flags, "-ffp-contract=fast"],
    })),
    ...["dispatch.cc", "engine.cc", "packed_matrix.cc", "placement.cc", "thread_pool.cc"].map((file) => ({
      file,
    })),
  ];
}

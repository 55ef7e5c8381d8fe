// Needs an x86-64 Linux host with qemu-user and g++-aarch64-linux-gnu. QEMU has no AVX-512.
import { execFile } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { compile } from "@llmkit/system";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { engineSources, sourceFile } from "../native/sources.js";
import { toleranceOf } from "../src/reference.js";

async function build(arch, options, changeSource = (source) => source) {
  const output = join(scratchFolder(), "check");
  const sources = [...engineSources(arch).map(changeSource), sourceFile("../test/kernel_check.cc")];
  await compile({
    folder: fileURLToPath(new URL("../native", import.meta.url)),
    sources,
    output,
    ...options,
  });
  return output;
}

/** The kernels that ran, each of which must have been right. */
async function kernelsPassing(command, ...args) {
  const { stdout } = await promisify(execFile)(command, args);
  const results = stdout
    .trim()
    .split("\n")
    .map((line) => line.split(" "));
  expect(results.filter(([, format, error]) => !(Number(error) < toleranceOf(format)))).toEqual([]);
  return [...new Set(results.map(([kernel]) => kernel))].sort();
}

test("NEON, emulated", async () => {
  const program = await build("arm64", { compiler: "aarch64-linux-gnu-g++", flags: ["-static", "-Werror"] });
  expect(await kernelsPassing("qemu-aarch64", "-cpu", "cortex-a72", program)).toEqual(["neon", "portable"]);
  expect(await kernelsPassing("qemu-aarch64", "-cpu", "neoverse-n1", program)).toEqual([
    "neon",
    "neon-dot",
    "portable",
  ]);
});

test("one x86 build picks only what each emulated CPU has", async () => {
  const program = await build("x64", { flags: ["-Werror"] });
  expect(await kernelsPassing("qemu-x86_64", "-cpu", "Haswell", program)).toEqual(["avx2", "portable"]);
  expect(await kernelsPassing("qemu-x86_64", "-cpu", "SandyBridge", program)).toEqual(["portable"]);
  expect(await kernelsPassing("qemu-x86_64", "-cpu", "core2duo", program)).toEqual(["portable"]);
});

test("AVX-512 and its VNNI, with the instructions as plain loops", async () => {
  const header = fileURLToPath(new URL("emulated_avx512.h", import.meta.url));
  const flags = ["-include", header, "-mavx2", "-mfma", "-mf16c", "-Wno-psabi"];
  const emulate = (source) =>
    /(avx512|avx512_vnni|dispatch)\.cc$/.test(source.file) ? { ...source, flags } : source;
  const kernels = await kernelsPassing(await build("x64", { flags: ["-O1"] }, emulate));
  expect(kernels).toEqual(expect.arrayContaining(["avx512", "avx512-vnni"]));
});

// Without address randomisation, which older sanitizer runtimes cannot cope with on newer kernels.
test.each(["address,undefined", "thread"])(
  "this CPU's kernels are clean under -fsanitize=%s",
  async (sanitizer) => {
    const program = await build("x64", {
      flags: ["-O1", `-fsanitize=${sanitizer}`, "-fno-sanitize-recover=all"],
    });
    expect(await kernelsPassing("setarch", "-R", program)).toContain("portable");
  },
);

test.each([
  ["FloatType", "kernels/widening.h", "formats.h"],
  ["CodeType", "kernels/codes.h", "formats.h"],
  ["ScaleType", "kernels/scales.h", "formats.h"],
  ["DType", "numbers.h", "activation_types.h"],
])("a new %s does not compile until %s handles it", async (enumName, header, declaredIn) => {
  const folder = scratchFolder();
  cpSync(fileURLToPath(new URL("../native", import.meta.url)), folder, { recursive: true });
  const declarations = readFileSync(join(folder, declaredIn), "utf8");
  const start = `enum class ${enumName} {`;
  writeFileSync(join(folder, declaredIn), declarations.replace(start, `${start} added,`));

  const sources = [sourceFile("kernels/portable.cc")];
  const compiling = compile({ folder, sources, output: join(folder, "out") });
  await expect(compiling).rejects.toThrow(new RegExp(`${header}:.*error: .*added.* not handled`));
});

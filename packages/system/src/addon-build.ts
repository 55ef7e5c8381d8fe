// Builds the packages' C++ addons. It calls the compiler itself, since node-gyp would add Python, make and
// a download of Node's headers.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { codeOf, MIB, messageOf, readTextIfPresent } from "@llmkit/core";
import { addonPath } from "./addon.js";
import { SystemError } from "./error.js";
import { usableCpus } from "./limits.js";

const MAX_COMPILER_OUTPUT_BYTES = 64 * MIB;

export interface SourceFile {
  /** Relative to the source folder. */
  file: string;
  /** For this file alone, such as its instruction set. */
  flags?: readonly string[];
}

export interface CompileOptions {
  folder: string;
  sources: readonly SourceFile[];
  output: string;
  /** Given to both the compiler and the linker. */
  flags?: readonly string[];
  /** Default `$CXX`, else `c++`. May hold arguments, as in `ccache g++`. */
  compiler?: string;
}

/** Compiles and links C++ sources. The output appears whole or not at all. */
export async function compile(options: CompileOptions): Promise<void> {
  const { folder, sources, output, compiler = process.env.CXX || "c++" } = options;
  const flags = ["-std=c++17", "-O3", "-pthread", "-Wall", "-Wextra", ...(options.flags ?? [])];
  await mkdir(dirname(output), { recursive: true });
  const scratch = await mkdtemp(join(dirname(output), ".build-"));
  try {
    const objects = sources.map((_, index) => join(scratch, `${index}.o`));
    // The workers share one iterator, so each takes the next source that has not started.
    const pending = sources.entries();
    const workers = Array.from({ length: usableCpus() }, async () => {
      for (const [index, source] of pending) {
        const sourceFlags = [...flags, ...(source.flags ?? [])];
        await run(compiler, [...sourceFlags, "-c", join(folder, source.file), "-o", objects[index]]);
      }
    });
    // A failure is thrown only once every worker has ended, since the scratch folder is then removed.
    await Promise.allSettled(workers);
    await Promise.all(workers);
    await run(compiler, [...flags, ...objects, "-o", join(scratch, "linked")]);
    await rename(join(scratch, "linked"), output);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Builds a package's addon from its `native` folder, unless the one there is built from the same sources. */
export async function buildAddon(
  packageFolder: string,
  name: string,
  sources: readonly SourceFile[],
): Promise<void> {
  const folder = join(packageFolder, "native");
  const output = addonPath(packageFolder, name);
  const stamp = await fingerprint(folder);
  if (existsSync(output) && readTextIfPresent(`${output}.sha256`) === stamp && loads(output)) return;

  // An addon from other sources must not outlive a failed build.
  await rm(output, { force: true });
  const headers = createRequire(import.meta.url)("node-api-headers").include_dir;
  // Linux builds carry their C++ runtime, so they load beside any other version of it.
  const linking =
    process.platform === "darwin"
      ? ["-undefined", "dynamic_lookup"]
      : ["-static-libstdc++", "-static-libgcc", "-Wl,--exclude-libs,ALL,--gc-sections", "-s"];
  const flags = ["-shared", "-fPIC", "-fvisibility=hidden", "-DNAPI_VERSION=8", `-I${headers}`];
  await compile({ folder, sources, output, flags: [...flags, ...linking] }).catch((error) => {
    // Fedora and Red Hat ship the static runtime as a separate package.
    if (!/cannot find -lstdc\+\+/.test(error.message)) throw error;
    return compile({ folder, sources, output, flags });
  });
  await writeFile(`${output}.sha256`, stamp);
}

/** The whole of a package's build script, which passes its `process`. */
export async function runAddonBuild(
  packageFolder: URL,
  name: string,
  sources: readonly SourceFile[],
  script: Pick<NodeJS.Process, "argv" | "stderr" | "exitCode">,
): Promise<void> {
  try {
    await buildAddon(fileURLToPath(packageFolder), name, sources);
  } catch (error) {
    const tolerated = script.argv.includes("--optional") && codeOf(error) === "compiler-missing";
    script.stderr.write(`${tolerated ? "warning" : "error"}: ${messageOf(error)}\n`);
    script.exitCode = tolerated ? 0 : 1;
  }
}

function loads(addon: string): boolean {
  try {
    createRequire(import.meta.url)(addon);
    return true;
  } catch {
    return false;
  }
}

/** What a built addon's `.sha256` file holds: a hash of the sources in `folder`. */
export async function fingerprint(folder: string): Promise<string> {
  const hash = createHash("sha256");
  const files = (await readdir(folder, { recursive: true })).filter((file) => /\.(cc|h|js)$/.test(file));
  for (const file of files.sort()) hash.update(file).update(await readFile(join(folder, file)));
  return hash.digest("hex");
}

async function run(compiler: string, args: string[]): Promise<void> {
  const [command, ...leading] = compiler.trim().split(/\s+/);
  try {
    await promisify(execFile)(command, [...leading, ...args], { maxBuffer: MAX_COMPILER_OUTPUT_BYTES });
  } catch (cause) {
    if (codeOf(cause) === "ENOENT") {
      throw new SystemError("compiler-missing", `no C++ compiler: ${command} was not found; set CXX`, {
        cause,
      });
    }
    throw new SystemError("compile-failed", `${command} failed:\n${(cause as { stderr?: string }).stderr}`, {
      cause,
    });
  }
}

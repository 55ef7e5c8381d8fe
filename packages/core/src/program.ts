// Outside programs as they are installed here: where one is, the Python behind it, and what its flags say.
import { accessSync, constants, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { basename, delimiter, dirname, join, resolve } from "node:path";

/** Enough for the first two lines of a script, which name its interpreter. */
const SCRIPT_START_BYTES = 512;

/** The folder that a program runs in, and what is added to its environment. */
export interface SpawnOptions {
  cwd?: string;
  env?: Readonly<Record<string, string | undefined>>;
}

/** Finds an executable as a shell would: on the PATH, unless its name holds a slash. */
export function findProgram(name: string, { cwd = ".", env }: SpawnOptions): string | undefined {
  const folders = name.includes("/") ? ["."] : (env?.PATH ?? process.env.PATH ?? "").split(delimiter);
  return folders.map((folder) => resolve(cwd, folder, name)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

const isPython = (path: string): boolean => /^python[\d.]*$/.test(basename(path));

/** The interpreter that runs a program, if one does. */
export async function pythonOf(program: string, where: SpawnOptions): Promise<string | undefined> {
  if (isPython(program)) return program;
  const file = await open(program).catch(() => undefined);
  const start = await file
    ?.read(Buffer.alloc(SCRIPT_START_BYTES), 0, SCRIPT_START_BYTES, 0)
    .finally(() => file.close());
  const [first = "", second = ""] = start?.buffer.toString().split("\n") ?? [];
  if (!first.startsWith("#!")) return undefined;
  // Where its path is too long for the first line, pip and uv start Python from a shell.
  if (second.startsWith("'''exec'")) return findProgram(join(dirname(program), "python"), where);
  const named = first.slice(2).trim().split(/\s+/).find(isPython);
  return named && findProgram(named, where);
}

/** The size and age of a file, which change when it is replaced. */
export function stampOf(path: string, folder = "."): string | undefined {
  try {
    const { size, mtimeMs } = statSync(resolve(folder, path));
    return `${size} ${mtimeMs}`;
  } catch {
    return undefined;
  }
}

/** The value of the last of these flags, given as `--flag value` or `--flag=value`. */
export function flagValue(args: readonly string[], names: readonly string[]): string | undefined {
  const at = args.findLastIndex((arg) => names.includes(arg.split("=")[0]));
  if (at < 0) return undefined;
  return args[at].includes("=") ? args[at].slice(args[at].indexOf("=") + 1) : args[at + 1];
}

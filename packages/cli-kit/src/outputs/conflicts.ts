// Finds out whether writing a file would destroy something that the command reads, or another of its outputs.
// It looks at every argument of the command, so that a new flag is covered without being listed here.

import type { Stats } from "node:fs";
import { open, readlink, realpath, stat } from "node:fs/promises";
import { basename, dirname, extname, isAbsolute, join, resolve, sep } from "node:path";
import { codeOf, path as pathParser, shellWords } from "@llmkit/core";
import { REST_FLAG } from "../command/flag.js";

/** Users keep outputs in these flags' folders. A command lists the files that it reads there as its inputs. */
const WORK_FOLDER_FLAGS = new Set(["path", "work-dir", "rendezvous", "files"]);

/** These flags take free text, which can look like a path: the output's name, or a stop sequence such as "/". */
const FREE_TEXT_FLAGS = new Set(["tag", "title", "served-model-name", "extra-request-body"]);

/** No model, tokenizer or profile has a file with these endings that llmkit reads. */
const REPORT_ENDINGS = new Set([".html", ".htm", ".md", ".csv", ".xml", ".jsonl"]);

/** A result names its format in its first line or two. */
const RESULT_START_BYTES = 256;

interface LocatedFile {
  /** With every link followed, even where the file itself does not exist yet. */
  realPath: string;
  stats?: Stats;
}

/** Says what else the file is, such as "a file that this command uses", or gives undefined if it is free. */
export async function findConflict(
  file: string,
  flag: string,
  args: object,
  inputs: readonly string[],
): Promise<string | undefined> {
  const output = await locate(file);
  for (const [name, text] of otherArguments(args, flag)) {
    const named = await locate(pathParser.parse(text) ?? ".");
    // A word such as "random" is a path only if a file has that name. Flags for paths give absolute ones.
    const isPath = named.stats !== undefined || isAbsolute(text);
    if (isPath && isSameFile(output, named)) return `also named by the argument ${describe(name, text)}`;
    const isSourceFolder = named.stats?.isDirectory() && !WORK_FOLDER_FLAGS.has(name) && text !== ".";
    if (isSourceFolder && isInside(output, named) && (await couldBeRead(output))) {
      return `in the folder of the argument ${describe(name, text)}`;
    }
  }
  for (const input of await Promise.all(inputs.map(locate))) {
    if (isSameFile(output, input)) return "a file that this command uses";
    if (isInside(output, input)) return `in ${input.realPath}, which this command uses`;
  }
  return undefined;
}

/** Each text among the other arguments, and each word of those that are commands, with its flag's name. */
function* otherArguments(args: object, flag: string): Generator<[name: string, text: string]> {
  for (const [name, value] of Object.entries(args)) {
    if (name === flag || FREE_TEXT_FLAGS.has(name)) continue;
    for (const text of textsIn(value)) {
      for (const each of new Set(withWords(text))) yield [name, each];
    }
  }
}

/** A flag's value may be a list, or a record as with `--env NAME=VALUE`. */
function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

/** A text and its words. A word may itself be a command, as after `sh -c`. */
function withWords(text: string): string[] {
  const values = shellWords(text).map((word) => word.replace(/^[\w-]+=/, ""));
  return [text, ...values.filter((value) => value !== text).flatMap(withWords)];
}

function describe(name: string, text: string): string {
  return name === REST_FLAG ? `${text} after --` : `${name} (${text})`;
}

async function locate(path: string): Promise<LocatedFile> {
  const stats = await stat(path).catch(() => undefined);
  return { realPath: await followLinks(resolve(path)), stats };
}

async function followLinks(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") return path;
    const folder = await followLinks(dirname(path));
    const link = await readlink(path).catch(() => undefined);
    return link === undefined ? join(folder, basename(path)) : followLinks(resolve(folder, link));
  }
}

/** Hard links and bind mounts give one file several real paths. */
function isSameFile(a: LocatedFile, b: LocatedFile): boolean {
  if (a.stats && b.stats) return a.stats.dev === b.stats.dev && a.stats.ino === b.stats.ino;
  return a.realPath === b.realPath;
}

function isInside(file: LocatedFile, folder: LocatedFile): boolean {
  return file.realPath.startsWith(folder.realPath + sep);
}

/** An earlier report or result in a model's folder may be replaced. Any other file there may be the model's. */
async function couldBeRead({ realPath, stats }: LocatedFile): Promise<boolean> {
  if (!stats?.size || REPORT_ENDINGS.has(extname(realPath).toLowerCase())) return false;
  const file = await open(realPath);
  try {
    const { buffer } = await file.read(Buffer.alloc(RESULT_START_BYTES), 0, RESULT_START_BYTES, 0);
    return !buffer.includes('"llmkit-result/');
  } finally {
    await file.close();
  }
}

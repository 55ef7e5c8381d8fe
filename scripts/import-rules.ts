import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import ts from "typescript";
import { findCircles } from "./import-circles.js";
import { type Member, members } from "./workspace.js";

/** A package may use its own layer and those before it. The apps come after them all. */
const layers = [
  [
    "core",
    "ranks",
    "engines",
    "stats",
    "proto",
    "tensor",
    "model",
    "results",
    "charts",
    "hub",
    "system",
    "traces",
  ],
  ["expert-compute", "expert", "storage", "launcher", "load", "simulator"],
  ["capture", "tuner", "profiler", "sizing", "ab", "doctor"],
  ["report", "cli-kit"],
];

const SCOPE = "@llmkit/";

export function findImportProblems(root: string): string[] {
  const all = new Map(members(root).map((member) => [SCOPE + member.name, member]));
  return [...all.values()].flatMap((member) =>
    [...manifestProblems(member, all), ...sourceProblems(member)].map(
      (problem) => `${member.name}: ${problem}`,
    ),
  );
}

function layerOf({ name, isApp }: Member): number {
  return isApp ? layers.length : layers.findIndex((layer) => layer.includes(name));
}

function dependenciesOf({ manifest }: Member): Record<string, string> {
  return { ...manifest.dependencies, ...manifest.peerDependencies };
}

function* manifestProblems(member: Member, all: Map<string, Member>): Generator<string> {
  if (member.manifest.name !== SCOPE + member.name) yield `must be named ${SCOPE}${member.name}`;
  if (layerOf(member) < 0) yield "has no layer in scripts/import-rules.ts";
  for (const [name, version] of Object.entries(dependenciesOf(member))) {
    if (member.name === "stats") yield `must have no dependencies, but has ${name}`;
    const used = all.get(name);
    if (!used) continue;
    if (version !== "workspace:*") yield `must pin ${name} exactly, with workspace:*`;
    if (layerOf(used) > layerOf(member)) yield `depends on ${name}, which is in a later layer`;
  }

  // A set visits what is added to it during the loop.
  const reached = new Set(Object.keys(dependenciesOf(member)));
  for (const name of reached) {
    const used = all.get(name);
    for (const next of used ? Object.keys(dependenciesOf(used)) : []) reached.add(next);
  }
  if (reached.has(SCOPE + member.name)) yield "is in a dependency cycle";
}

function* sourceProblems(member: Member): Generator<string> {
  const source = join(member.folder, "src");
  const graph = new Map<string, string[]>();
  for (const file of readdirSync(source, { recursive: true, encoding: "utf8" })) {
    if (!file.endsWith(".ts") || file.endsWith(".test.ts")) continue;
    const { importedFiles } = ts.preProcessFile(readFileSync(join(source, file), "utf8"));
    const ownFiles: string[] = [];
    for (const { fileName: target } of importedFiles) {
      if (target.startsWith(".")) ownFiles.push(join(dirname(file), target).replace(/\.js$/, ".ts"));
      else yield* packageImportProblems(member, file, target);
    }
    if (ownFiles.some((each) => each.startsWith(".."))) yield `${file} reaches outside src`;
    graph.set(file, ownFiles);
  }
  for (const circle of findCircles(graph)) yield `has an import circle: ${circle.join(" -> ")}`;
}

function* packageImportProblems(member: Member, file: string, target: string): Generator<string> {
  if (isBuiltin(target)) {
    if (member.name === "stats") yield `${file} imports ${target}, which browsers lack`;
    return;
  }
  const name = target.split("/", target.startsWith("@") ? 2 : 1).join("/");
  if (!(name in dependenciesOf(member))) yield `${file} imports ${name}, which is not a dependency`;
}

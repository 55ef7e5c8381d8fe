// Keeps knowledge of engines in this package: code elsewhere must ask an engine's record, and not test for its name.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { launchableEngineNames } from "./index.js";

const root = fileURLToPath(new URL("../../..", import.meta.url));

/** The files and folders that may spell an engine's name, each with its reason. */
const allowed: Record<string, string> = {
  "packages/engines/": "the records themselves",
  "packages/tuner/src/engines/": "the tuner's adapters",
  "packages/tuner/src/option-table.ts": "the default of --engine",
  "packages/load/src/option-table.ts": "the default port is SGLang's",
  "packages/results/src/foreign/": "the file formats of other benchmarks",
  "packages/capture/src/option-table.ts": "the names of the built-in suites",
  "packages/capture/src/recording/kit.ts": "the file format of the Python capture kit",
  "packages/capture/src/suite/schema.ts": "the values of `backend` in the published suite format",
  "packages/sizing/src/estimate/fitted.ts": "the constants that are fitted for each engine",
  "packages/profiler/src/option-table.ts": "aiconfigurator's own names for its backends",
};

const names = launchableEngineNames.join("|");
/** A name in quotes, or as the key of an object. */
const NAME_IN_CODE = new RegExp(`["'\`](${names})["'\`]|[{,]\\s*(${names}):`);

function spellsName(source: string): boolean {
  const code = source.replace(/^\s*(\/\/|\/\*|\*).*$/gm, "");
  return NAME_IN_CODE.test(code);
}

function sourceFiles(): string[] {
  const members = ["packages", "apps"].flatMap((parent) =>
    readdirSync(join(root, parent)).map((name) => `${parent}/${name}/src`),
  );
  return members
    .filter((folder) => existsSync(join(root, folder)))
    .flatMap((folder) =>
      readdirSync(join(root, folder), { recursive: true }).map((file) => `${folder}/${file}`),
    )
    .filter((path) => path.endsWith(".ts") && !path.endsWith(".test.ts"));
}

test("the check sees a comparison and a table, and not a comment or prose", () => {
  const sources = [
    'if (engine === "vllm") {}',
    "const a = {\n  sglang: 1 };",
    '// "vllm"',
    '"run vllm serve"',
  ];
  expect(sources.map(spellsName)).toEqual([true, true, false, false]);
});

test("only the allowed files spell an engine's name, and each of them needs to", () => {
  const spelling = sourceFiles().filter((path) => spellsName(readFileSync(join(root, path), "utf8")));
  const prefixes = Object.keys(allowed);
  expect(spelling.filter((path) => !prefixes.some((prefix) => path.startsWith(prefix)))).toEqual([]);
  expect(prefixes.filter((prefix) => !spelling.some((path) => path.startsWith(prefix)))).toEqual([]);
});

import { expect, test } from "vitest";
import { scratchFolder } from "../test/scratch.js";
import { findImportProblems } from "./import-rules.js";

function member(name, uses = [], source = "", version = "workspace:*") {
  const dependencies = Object.fromEntries(uses.map((each) => [`@llmkit/${each}`, version]));
  return {
    [`packages/${name}/package.json`]: JSON.stringify({ name: `@llmkit/${name}`, dependencies }),
    [`packages/${name}/src/index.ts`]: source,
  };
}

test.each([
  [[member("expert", ["tensor"], 'import "@llmkit/tensor"'), member("tensor")], []],
  [
    [member("tensor", ["expert"]), member("expert")],
    ["tensor: depends on @llmkit/expert, which is in a later layer"],
  ],
  [
    [member("hub", ["model"]), member("model", ["hub"])],
    ["hub: is in a dependency cycle", "model: is in a dependency cycle"],
  ],
  [
    [member("hub", [], 'await import("@llmkit/expert")')],
    ["hub: index.ts imports @llmkit/expert, which is not a dependency"],
  ],
  [[member("hub", [], 'export * from "../../expert/src/index.js"')], ["hub: index.ts reaches outside src"]],
  [
    [member("hub", ["model"], "", "workspace:^"), member("model")],
    ["hub: must pin @llmkit/model exactly, with workspace:*"],
  ],
  [[member("stats", [], 'import "fs"')], ["stats: index.ts imports fs, which browsers lack"]],
  [
    [
      member("hub", [], 'export * from "./a/first.js"'),
      { "packages/hub/src/a/first.ts": 'import { b } from "../second.js"' },
      { "packages/hub/src/second.ts": 'import type { A } from "./a/first.js"' },
    ],
    ["hub: has an import circle: a/first.ts -> second.ts -> a/first.ts"],
  ],
  [
    [
      member("hub", [], 'import "./a.js"; import "./b.js"'),
      { "packages/hub/src/a.ts": 'import "./b.js"', "packages/hub/src/b.ts": "" },
    ],
    [],
  ],
  [[member("novel")], ["novel: has no layer in scripts/import-rules.ts"]],
])("workspace %#", (packages, problems) => {
  expect(findImportProblems(scratchFolder(Object.assign({}, ...packages)))).toEqual(problems);
});

import { join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { scratchFolder } from "../test/scratch.js";
import { findUnreadOptions } from "./unread-options.js";
import { workspaceRoot } from "./workspace.js";

const source = `
import { type CheckedOptions, option, type OptionsOf, paramsOf } from "table";
declare const type: Parameters<typeof option<number>>[0]["type"];
const table = {
  accessed: option({ type, help: "", default: 1 }),
  destructured: option({ type, help: "" }),
  indexed: option({ type, help: "" }),
  handedOver: option({ type, help: "" }),
  spread: option({ type, help: "" }),
  hidden: option({ type, help: "", isHidden: true }),
  forgotten: option({ type, help: "" }),
  onlyAParam: option({ type, help: "", param: true }),
  onlyItsEntry: option({ type, help: "", default: 1 }),
  sameNameElsewhere: option({ type, help: "" }),
};
declare function open(options: { handedOver?: number }): void;
declare function close(options: { spread?: number }): void;
declare function check(options: OptionsOf<typeof table>): void;
export function run(options: CheckedOptions<typeof table>, other: { sameNameElsewhere: number }) {
  const { destructured, ...rest } = options;
  open(options);
  close({ ...rest });
  check(options);
  paramsOf(table, options);
  return [options.accessed, destructured, options["indexed"], table.onlyItsEntry.default, other.sameNameElsewhere];
}
`;

test("names the options that no code reads", () => {
  const file = join(scratchFolder({ "tool.ts": source }), "tool.ts");
  const program = ts.createProgram([file], {
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ES2023,
    lib: ["lib.es2023.d.ts"],
    types: [],
    strict: true,
    paths: { table: [join(workspaceRoot, "packages/core/src/options/table.ts")] },
  });
  expect(findUnreadOptions(program)).toEqual([
    `${file}:11: forgotten`,
    `${file}:12: onlyAParam`,
    `${file}:13: onlyItsEntry`,
    `${file}:14: sameNameElsewhere`,
  ]);
});

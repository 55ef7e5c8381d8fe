import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { machine } from "../test/machine.js";

test("--dry-run prints masked commands and writes nothing, and a subcommand has its own help", async () => {
  const { cwd, run } = machine();
  const { stdout } = await run("--dry-run --only default -- --api-key sk-1 --ratio 0.50");
  expect([stdout.split("\n")[1].split(" 0.7 ")[1], readdirSync(cwd)]).toEqual([
    "--api-key '***' --ratio 0.50",
    ["node"],
  ]);
  expect((await run("diff --help")).stdout).toMatch(/^capture-experiments diff <recorded> <now>/);
});

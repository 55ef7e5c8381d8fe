import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { findResultFiles } from "./find-files.js";

test("a folder gives its result files in natural order, each once", async () => {
  const names = ["r10.json", "r2.JSON", "old.jsonl", "._r2.json", "notes.txt", "deep.json/r3.json"];
  const folder = scratchFolder(Object.fromEntries(names.map((name) => [name, "{}"])));
  symlinkSync("r10.json", join(folder, "z-latest.json"));
  const found = await findResultFiles([folder, join(folder, "r10.json"), join(folder, "notes.txt")]);
  expect(found).toEqual(["old.jsonl", "r2.JSON", "r10.json", "notes.txt"].map((name) => join(folder, name)));
});

test("a folder without results is an error", async () => {
  await expect(findResultFiles([scratchFolder({ "a.txt": "" })])).rejects.toThrow(/has no \.json.*--output/);
});

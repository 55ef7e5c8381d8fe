import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { checkWritable, writeFileAtomic } from "./index.js";

test("a file is replaced through its link, keeping its permissions and leaving no scratch file", async () => {
  const folder = scratchFolder({ real: "old" });
  chmodSync(join(folder, "real"), 0o640);
  symlinkSync("real", join(folder, "link"));
  await writeFileAtomic(join(folder, "link"), "new");
  expect(readFileSync(join(folder, "real"), "utf8")).toBe("new");
  expect(statSync(join(folder, "real")).mode & 0o777).toBe(0o640);
  expect(lstatSync(join(folder, "link")).isSymbolicLink()).toBe(true);
  expect(readdirSync(folder).sort()).toEqual(["link", "real"]);
});

test("a link to a file that does not exist yet creates that file", async () => {
  const folder = scratchFolder();
  symlinkSync("later", join(folder, "link"));
  await writeFileAtomic(join(folder, "link"), "new");
  expect(readFileSync(join(folder, "later"), "utf8")).toBe("new");
});

test("a failed write and a check both leave the old file", async () => {
  const folder = scratchFolder({ file: "old" });
  await expect(writeFileAtomic(join(folder, "file"), 7)).rejects.toMatchObject({ code: "unwritable" });
  expect(await checkWritable(join(folder, "file"))).toEqual({ isStream: false });
  expect(readFileSync(join(folder, "file"), "utf8")).toBe("old");
  expect(readdirSync(folder)).toEqual(["file"]);
});

test("a device is recognised as a stream", async () => {
  expect(await checkWritable("/dev/null")).toEqual({ isStream: true });
});

test.each([
  ["absent/out.json", "its folder does not exist"],
  ["file/out.json", "part of the path is not a folder"],
  [".", "it names a folder"],
  ["new/", "it names a folder"],
  ["x".repeat(300), "the name is too long"],
])("%.20s cannot be written", async (name, reason) => {
  await expect(checkWritable(join(scratchFolder({ file: "" }), name))).rejects.toThrow(reason);
});

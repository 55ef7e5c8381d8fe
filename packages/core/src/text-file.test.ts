import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { readTextFile } from "./text-file.js";

const TEXT = '{"name": "café 漢"}';
const read = (bytes) => readTextFile(join(scratchFolder({ "file.json": bytes }), "file.json"), 1000);

test.each([
  ["UTF-8", Buffer.from(TEXT)],
  ["UTF-8 with a byte-order mark", Buffer.from(`\uFEFF${TEXT}`)],
  ["UTF-16LE with a byte-order mark", Buffer.from(`\uFEFF${TEXT}`, "utf16le")],
  ["UTF-16BE with a byte-order mark", Buffer.from(`\uFEFF${TEXT}`, "utf16le").swap16()],
])("reads %s", async (_, bytes) => {
  expect(await read(bytes)).toBe(TEXT);
});

test("refuses another encoding, and says how to save the file", async () => {
  await expect(read(Buffer.from("café", "latin1"))).rejects.toThrow("save it as UTF-8");
});

import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { type DatasetRow, MAX_ROW_CHARS } from "../src/rows/row.js";
import { readRows } from "../src/rows/rows.js";

async function collect(rows: AsyncIterable<DatasetRow>): Promise<DatasetRow[]> {
  const all = [];
  for await (const row of rows) all.push(row);
  return all;
}

const read = (data: string | Uint8Array) => collect(readRows(join(scratchFolder({ data }), "data")));

test.each(['{"a":1}\n{"a":"', 'prompt\n"'])(
  "refuses a row past the limit without reading on, after %j",
  async (start) => {
    // Reading to the end would meet the cut in the gzip data.
    const data = gzipSync(start + "x".repeat(2 * MAX_ROW_CHARS)).subarray(0, -100);
    await expect(read(data)).rejects.toThrow("line 2: the row is over 16 MiB long");
  },
);

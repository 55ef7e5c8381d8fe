import { Masker } from "@llmkit/core";
import { expect, test } from "vitest";
import { LineBuffer, LONGEST_LINE } from "./lines.js";

const KEY = "sk-0123456789";

function pieces(text: string, chunkBytes: number): string[] {
  const buffer = new LineBuffer(new Masker({ values: [KEY] }));
  const bytes = Buffer.from(text);
  const all: string[] = [];
  for (let at = 0; at < bytes.length; at += chunkBytes) {
    all.push(buffer.push(bytes.subarray(at, at + chunkBytes)));
  }
  return [...all, buffer.flush()];
}

test("characters and keys survive any chunk size", () => {
  for (let size = 1; size < 40; size++) {
    expect(pieces(`48 × 😀\r\nkey=${KEY}\r50%\rend ${KEY}`, size).join("")).toBe(
      "48 × 😀\r\nkey=***\r50%\rend ***",
    );
  }
});

test("an echoed key is masked even if we were never told it", () => {
  const echoed = (key) => `Args(api_key='${key}', admin_api_key=None) {'api_key': ['${key}']}`;
  expect(pieces(echoed("from-a-file"), 7).join("")).toBe(echoed("***"));
});

test.each([997, 4096, 65_536])("an endless line comes in bounded pieces, masked (chunks of %i)", (size) => {
  const all = pieces(`😀${KEY}`.repeat(50_000), size);
  expect(Math.max(...all.map((piece) => piece.length))).toBeLessThan(3 * LONGEST_LINE);
  const written = Buffer.concat(all.map((piece) => Buffer.from(piece))).toString();
  expect(written === "😀***".repeat(50_000)).toBe(true);
});

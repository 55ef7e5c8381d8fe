import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { log } from "./log.js";

const read = (text) => log.read(join(scratchFolder({ log: text }), "log"));
const factsOf = async (text) =>
  [...(await read(text)).facts].map(([name, { value }]) => `${name} = ${value}`);

test.each([
  ["[2026-01-01 10:00:00 TP0] RuntimeError: no", "RuntimeError: no"],
  ["(EngineCore pid=77) ERROR 01-01 10:00:00 [core.py:7] KeyError: 'a'", "KeyError: 'a'"],
  ["\x1b[31mOutOfMemoryError: tried 1.50 GiB\x1b[0m", "OutOfMemoryError: tried <size>"],
  ["OSError: /home/ann/x at 127.0.0.1:41234", "OSError: ~/x at 127.0.0.1:<port>"],
  ["0.01.234.567 E srv  send_error: task id = 5, too long", "srv send_error: task id = <id>, too long"],
  ["ERROR 01-01 10:00:00 [a.py:1] No engine\nERROR 01-01 10:00:00 [a.py:1]   File a.py, line 3", "No engine"],
  ["Exception: capture failed", "Exception: capture failed"],
  ["AssertionError", "AssertionError"],
  ["CUDA error: an illegal access", "CUDA error: an illegal access"],
  ["error: invalid argument: --x", "error: invalid argument: --x"],
])("%j is an error, without what differs between runs", async (line, fact) => {
  expect(await factsOf(`fine\r 50%\r${line}\n${line}`)).toEqual([`logged ${fact} = present`]);
});

test("a fact is found wherever the reads cut it, and in a line of any length", async () => {
  for (let before = 65_500; before < 65_540; before += 3) {
    const text = `${"é".repeat(9)}${"x".repeat(before - 19)}\nmax_running_requests=2048, context_len=4096\n`;
    expect(await factsOf(text)).toEqual(["max_running_requests = 2048", "context_len = 4096"]);
  }
  for (let before = 131_040; before < 131_080; before++) {
    const text = `${"x".repeat(before)} max_running_requests=2048 ${"x".repeat(200_000)}`;
    expect(await factsOf(text)).toEqual(["max_running_requests = 2048"]);
  }
});

test("endless different errors are cut off, with a warning", async () => {
  const { facts, warnings } = await read(Array.from({ length: 5000 }, (_, n) => `KeyError: ${n}\n`).join(""));
  expect([facts.size, warnings[0].code]).toEqual([201, "not-comparable"]);
});

test("UTF-16 without a byte-order mark is refused, since it would pass for a log with no error", async () => {
  await expect(read(Buffer.from("KeyError: 1\n", "utf16le"))).rejects.toThrow("save it as UTF-8");
});

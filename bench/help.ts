// Times `--help`, beside the start of Node alone.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { type Comparison, type Contenders, interleave, median } from "./interleave.js";

const MAX_MS = 200;
const llmkit = fileURLToPath(new URL("../apps/llmkit/dist/bin.js", import.meta.url));

export async function checkHelp(): Promise<Comparison[]> {
  const timed = (args: string[]) => async (): Promise<number> => {
    const start = performance.now();
    execFileSync(process.execPath, args);
    return performance.now() - start;
  };
  const lines = ["--help", "bench-serving --help", "compare --help"];
  const contenders: Contenders = Object.fromEntries(
    lines.map((line) => [line, timed([llmkit, ...line.split(" ")])]),
  );
  const { node, ...times } = await interleave(15, { ...contenders, node: timed(["-e", "0"]) });
  return Object.entries(times).map(([line, ms]) => ({
    name: `llmkit ${line}`,
    figures: `${median(ms).toFixed(0)} of ${MAX_MS} ms allowed; Node alone ${median(node).toFixed(0)}`,
    ratios: ms.map((each) => MAX_MS / each),
    target: 1,
  }));
}

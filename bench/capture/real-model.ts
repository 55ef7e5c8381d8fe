import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { llamaServer } from "../../test/peers.js";
import { inTempFolder } from "../files.js";
import type { Comparison } from "../interleave.js";
import { pathOf, runCapture } from "./programs.js";

const ALLOWED_S = 300;
const model = pathOf("../../.peers/llama/smol.gguf");

/** The llama-server suite on a trained model: its time, and what it says of a server that is fast and wrong. */
export function checkRealModel(): Promise<Comparison[]> {
  if (!existsSync(model)) {
    execFileSync(pathOf("../../.peers/llama/bin/python"), [pathOf("smol_gguf.py"), model]);
  }
  return inTempFolder(async (folder) => {
    const flags = ["--suite", "llama-server", "--program", llamaServer, "--model", model];
    const rightIn = (side: string): number => {
      const answers = readFileSync(join(folder, `${side}-llama-server/answers.txt`), "utf8");
      return answers.match(/"correct":true/g)?.length ?? 0;
    };
    const began = performance.now();
    await runCapture(folder, flags);
    const { files, verdict } = await runCapture(folder, [...flags, "--check"]);
    const seconds = (performance.now() - began) / 1000;
    const matching = files.filter(({ status }) => status === "match").length;

    const wrongRope = { LLAMA_ARG_ROPE_FREQ_BASE: "10" };
    const broken = await runCapture(folder, [...flags, "--check", "--only", "default"], wrongRope);
    const caught = ["answers.txt", "greedy.txt"].filter((name) =>
      broken.files.some(({ file, status }) => file === name && status === "drift"),
    );
    return [
      {
        name: "record and check",
        figures: `${seconds.toFixed(0)} of ${ALLOWED_S} s allowed`,
        ratios: [ALLOWED_S / seconds],
      },
      {
        name: "unchanged",
        figures: `${verdict}, ${matching} of ${files.length} files match`,
        ratios: [matching / files.length],
      },
      {
        name: "wrong RoPE base",
        figures: `right answers went from ${rightIn("out")} to ${rightIn("new")}; drift in ${caught.join(" and ")}`,
        ratios: [caught.length / 2],
      },
    ].map((row) => ({ ...row, target: 1 }));
  });
}

// The process of a simulated trial. It takes an engine's flags, logs as the engine would, and then serves.
import { createServer, request } from "node:http";
import { text } from "node:stream/consumers";
import { flagValue } from "@llmkit/core";
import { startSimulator } from "@llmkit/simulator";
import { launchIn } from "./world.js";

const args = process.argv.slice(2);
const launch = launchIn(JSON.parse(process.env.LLMKIT_SIMULATED_WORLD ?? ""), args);
const log = (...lines: string[]): boolean => process.stdout.write(lines.map((line) => `${line}\n`).join(""));
log(...launch.lines);
if (!launch.starts) process.exitCode = 1;
else {
  // Experts on the CPU take as long again as the rest of a step.
  const simulator = await startSimulator({
    ttftMs: 5,
    tpotMs: 2 * (2 - launch.share),
    kvTokens: launch.poolTokens,
  });
  createServer(async (incoming, reply) => {
    const { url, method, headers } = incoming;
    const body = await text(incoming);
    // The simulator takes each word for a token.
    if (launch.death && body.split(" ").length >= launch.longPrompt && !url?.includes("tokenize")) {
      process.stdout.write(`${launch.death}\n`, () => process.exit(1));
      return;
    }
    request(simulator.url + url, { method, headers }, (answer) =>
      answer.pipe(reply.writeHead(answer.statusCode ?? 500, answer.headers)),
    )
      .on("error", () => reply.destroy())
      .end(body);
  }).listen(Number(flagValue(args, ["--port"])), "127.0.0.1");
}

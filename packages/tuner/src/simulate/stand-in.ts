// The process of a simulated trial. It takes an engine's flags and logs as the engine would. It then passes requests
// on to a simulator, unless a long prompt is to kill it.
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { flagValue } from "@llmkit/core";
import { startSimulator } from "@llmkit/simulator";
import { launchIn } from "./launch.js";

const TTFT_MS = 5;
/** With every expert on the GPU. With none there, a token takes twice as long. */
const FASTEST_TPOT_MS = 2;

const args = process.argv.slice(2);
const launch = launchIn(JSON.parse(process.env.LLMKIT_SIMULATED_WORLD ?? ""), args);
process.stdout.write(launch.lines.map((line) => `${line}\n`).join(""));

if (launch.starts) {
  const simulator = await startSimulator({
    ttftMs: TTFT_MS,
    tpotMs: FASTEST_TPOT_MS * (2 - launch.expertShare),
    kvTokens: launch.poolTokens,
  });
  const server = createServer((incoming, reply) => forward(simulator.url, incoming, reply));
  server.listen(Number(flagValue(args, ["--port"])), "127.0.0.1");
} else {
  process.exitCode = 1;
}

async function forward(
  simulatorUrl: string,
  incoming: IncomingMessage,
  reply: ServerResponse,
): Promise<void> {
  const { url, method, headers } = incoming;
  const body = await text(incoming);
  // The simulator takes each word for a token.
  const isLongPrompt = body.split(" ").length >= launch.longPromptTokens && !url?.includes("tokenize");
  if (isLongPrompt && launch.fatalLine) {
    process.stdout.write(`${launch.fatalLine}\n`, () => process.exit(1));
    return;
  }
  const forwarded = request(simulatorUrl + url, { method, headers }, (answer) => {
    reply.writeHead(answer.statusCode ?? 500, answer.headers);
    answer.pipe(reply);
  });
  forwarded.on("error", () => reply.destroy());
  forwarded.end(body);
}

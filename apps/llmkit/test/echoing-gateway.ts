import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { onTestFinished } from "vitest";
import { startSimulator } from "../../../packages/simulator/dist/index.js";

/**
 * A gateway before the simulator that answers some requests for text with an error that quotes all that the
 * client sent. `refuses` gets the number of each such request, from 1. `received` holds every request.
 */
export async function echoingGateway(refuses: (count: number) => boolean) {
  const simulator = await startSimulator({ port: 0, ttftMs: 2, tpotMs: 1 });
  const received: string[] = [];
  let count = 0;

  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    const { prompt, messages, text, input_ids, ...fields } = body.length > 0 ? JSON.parse(String(body)) : {};
    const login = atob(/^Basic (.*)/.exec(request.headers.authorization ?? "")?.[1] ?? "");
    // Bare values come first, since a client cuts a long error short, and no name beside them gives them away.
    const sent = JSON.stringify([login, Object.values(request.headers), Object.values(fields), request.url]);
    const quoted = `${(sent.match(/planted\w+/g) ?? []).join(" ")} in ${sent}`;
    received.push(quoted);
    if ((prompt ?? messages ?? text ?? input_ids) && !request.url.includes("tokenize") && refuses(++count)) {
      response.writeHead(500, { "content-type": "application/json" });
      response.end(JSON.stringify({ error: { message: quoted } }));
      return;
    }
    const reply = await fetch(simulator.url + request.url.split("?")[0], {
      method: request.method,
      body: body.length > 0 ? body : undefined,
    }).catch(() => undefined);
    response.writeHead(reply?.status ?? 502, { "content-type": reply?.headers.get("content-type") ?? "" });
    await pipeline(reply?.body ?? [], response).catch(() => undefined);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(async () => {
    server.close();
    server.closeAllConnections();
    await simulator.close();
  });
  return { host: `127.0.0.1:${server.address().port}`, received };
}

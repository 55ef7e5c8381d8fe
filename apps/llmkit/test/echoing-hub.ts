import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/**
 * A hub that serves `config` for the model `owner/open`. It refuses every other model, and all use as a proxy, with
 * an error that quotes the client's login. `received` holds every login.
 */
export async function echoingHub(config: object) {
  const received: string[] = [];
  const loginOf = ({ headers }) => {
    const proxyLogin = headers["proxy-authorization"]?.replace("Basic ", "");
    const login = proxyLogin ? atob(proxyLogin) : (headers.authorization ?? "");
    received.push(login);
    return login;
  };

  const server = createServer((request, response) => {
    const refusal = `refused ${loginOf(request)}`;
    if (!request.url.startsWith("/owner/open/")) {
      response.writeHead(403, { "x-error-code": "GatedRepo", "x-error-message": refusal }).end(refusal);
    } else if (request.url.endsWith("/config.json")) {
      response.end(JSON.stringify(config));
    } else {
      response.writeHead(404, { "x-error-code": "EntryNotFound" }).end();
    }
  });
  server.on("connect", (request, socket) => socket.end(`HTTP/1.1 407 refused ${loginOf(request)}\r\n\r\n`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { host: `127.0.0.1:${server.address().port}`, received };
}

import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { get } from "node:https";
import { text } from "node:stream/consumers";
import { createClient } from "@connectrpc/connect";
import { createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";
import { seededSource } from "@llmkit/expert-compute";
import { Health } from "@llmkit/proto";
import { describeNumaNode } from "@llmkit/system";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { selfSignedFiles } from "../../../../test/certificate.js";
import { randomInput } from "../../../expert-compute/test/backend-suite.js";
import { expectRouted, expertOf, routingOf, smallModel, startPair } from "../../test/layers.js";
import { connectTo } from "../client/connection.js";
import { exchangeV2 } from "../client/messages.js";
import { createExpertClient, openBackend } from "../index.js";
import { exposureWarnings } from "../rpc/security.js";
import { HeldExperts } from "./held-experts.js";
import { serve } from "./serve.js";
import { serverSettingsOf } from "./settings.js";

const input = randomInput("fp32", [2, 20]);
const routing = routingOf([
  [0, 3],
  [2, 0],
]);

function connect(port, options) {
  const client = createExpertClient({ port, ...options });
  onTestFinished(client.close);
  return client;
}

/** A server whose passes wait until the test lets them go, or until they are cancelled. */
async function startGated(given) {
  const options = { port: 0, metricsPort: 0, ...given };
  const { info } = (await startPair(smallModel)).server;
  const real = await openBackend();
  const held = new HeldExperts(info);
  const passes = [];
  await held.load(real, seededSource(info, 1), info, {});
  const run = async (jobs, { signal }) => {
    await new Promise((go) => passes.push({ go, signal }) && signal.addEventListener("abort", go));
    return real.run(jobs, { signal });
  };
  const server = await serve({ backend: { ...real, run }, held, info }, serverSettingsOf(options));
  onTestFinished(() => {
    for (const { go } of passes) go();
    return server.close();
  });
  const client = connect(server.port);
  const metrics = async () => (await fetch(`http://localhost:${server.metricsPort}/metrics`)).text();
  const started = () => vi.waitFor(() => expect(passes).toHaveLength(1), 20_000);
  return { server, client, passes, metrics, started };
}

function healthOf(port) {
  const baseUrl = `http://localhost:${port}`;
  const sessionManager = new Http2SessionManager(baseUrl);
  onTestFinished(() => sessionManager.abort());
  return createClient(Health, createGrpcTransport({ baseUrl, sessionManager }));
}

test("a full queue answers busy in each protocol's way, while health and metrics go on", async () => {
  const { server, client, passes, metrics, started } = await startGated({ maxQueue: 1 });
  const first = client.execute(input, routing, { layer: 2 });
  await started();
  await expect(client.execute(input, routing)).rejects.toMatchObject({ cause: { code: 1, retryable: true } });
  await expect(client.forwardEach(input, routing)).rejects.toThrow("RESOURCE_EXHAUSTED: the server is busy");
  expect((await healthOf(server.port).check({})).status).toBe(1);
  expect(await metrics()).toContain("\nllmkit_expert_requests_in_progress 1\n");
  passes[0].go();
  await expectRouted(expertOf(2), input, routing, (await first).output);
  await metrics();
  expect((await metrics()).split("\n")).toEqual(
    expect.arrayContaining([
      'llmkit_expert_requests_total{protocol="v2",outcome="ok"} 1',
      'llmkit_expert_requests_total{protocol="v2",outcome="busy"} 1',
      'llmkit_expert_requests_total{protocol="v1",outcome="busy"} 1',
      'llmkit_expert_routed_tokens_total{layer="2",expert="0"} 2',
      "llmkit_expert_tokens_total 2",
      "llmkit_expert_pass_seconds_count 1",
      `llmkit_expert_weight_bytes ${18 * 3 * 240 * 4}`,
    ]),
  );
});

test("a drain finishes what it has, refuses the rest and tells health watchers", async () => {
  const { server, client, passes, started } = await startGated();
  const watch = healthOf(server.port)
    .watch({ service: "ek.worker.v2.ComputationService" })
    [Symbol.asyncIterator]();
  expect((await watch.next()).value.status).toBe(1);
  const first = client.execute(input, routing);
  await started();
  const closed = server.close();
  expect([(await watch.next()).value.status, (await healthOf(server.port).check({})).status]).toEqual([2, 2]);
  await expect(connect(server.port).execute(input, routing)).rejects.toThrow("DRAINING");
  await expect(client.forward(input)).rejects.toThrow("UNAVAILABLE: the server is draining");
  passes[0].go();
  await expectRouted(expertOf(0), input, routing, (await first).output);
  await closed;
  await expect(connect(server.port).describe()).rejects.toMatchObject({ code: "server-unreachable" });
});

test("a drain gives up when its time is over", async () => {
  const { server, client, passes, started } = await startGated({ drainMs: 1 });
  const stuck = client.execute(input, routing).catch((error) => error.code);
  await started();
  await server.close();
  expect([await stuck, passes[0].signal.aborted]).toEqual(["connection-failed", true]);
});

test.each(["cancelled", "deadline"])(
  "a pass stops when its request is %s, and the server goes on",
  async (outcome) => {
    const { server, passes, metrics, started } = await startGated();
    const cancel = new AbortController();
    // A caller that states a deadline and never acts on it.
    const headers = outcome === "deadline" ? { "grpc-timeout": "500m" } : {};
    const connection = connectTo({ host: "localhost", port: server.port, timeoutMs: 60_000 });
    onTestFinished(connection.close);
    const { method, request: message, attachment } = exchangeV2(input, routing, { layer: 0 });
    const request = connection
      .call(method, message, { attachment, headers, signal: cancel.signal })
      .catch((error) => error.message);
    await started();
    if (outcome === "cancelled") cancel.abort(new Error("gave up"));
    expect(await request).toMatch(outcome === "deadline" ? /^DEADLINE_EXCEEDED/ : "gave up");
    await vi.waitFor(async () => expect(await metrics()).toContain(`outcome="${outcome}"} 1`), 20_000);
    expect([passes[0].signal.aborted, server.failure]).toEqual([true, undefined]);
  },
);

describe("TLS and a token", () => {
  const apiKey = "s3cret";

  test("let in only a caller that has both", async () => {
    const files = selfSignedFiles();
    const tlsCa = files.tlsCert;
    const { server, client } = await startPair(
      { ...smallModel, ...files, apiKey, metricsPort: 0 },
      { tlsCa, apiKey },
    );
    const attempt = (options) => connect(server.port, options).execute(input, routing);
    for (const wrong of [undefined, "s3cre", "s3crett"]) {
      await expect(attempt({ tlsCa, apiKey: wrong })).rejects.toMatchObject({ option: "apiKey" });
      await expect(connect(server.port, { tlsCa, apiKey: wrong }).describe()).rejects.toThrow(
        "UNAUTHENTICATED",
      );
    }
    await expect(attempt({ tls: true, apiKey })).rejects.toThrow("its certificate is not trusted");
    await expect(attempt({ tlsCa, apiKey, host: "127.0.0.1" })).rejects.toThrow(
      "its certificate is not trusted",
    );
    await expect(attempt({ apiKey })).rejects.toMatchObject({ code: "connection-failed" });
    await expectRouted(expertOf(0), input, routing, (await attempt({ insecure: true, apiKey })).output);
    expect(JSON.stringify(await client.describe())).not.toContain(apiKey);

    const scrape = async (headers) =>
      (
        await once(
          get(`https://localhost:${server.metricsPort}/metrics`, { ca: readFileSync(tlsCa), headers }),
          "response",
        )
      )[0];
    expect((await scrape({})).statusCode).toBe(401);
    expect(await text(await scrape({ authorization: `Bearer ${apiKey}` }))).toContain(
      'outcome="unauthenticated"} 3',
    );
  });

  test("leave health open, and tell a TLS client of a plaintext server", async () => {
    const { server } = await startPair({ ...smallModel, apiKey });
    expect((await healthOf(server.port).check({})).status).toBe(1);
    await expect(connect(server.port, { tls: true }).describe()).rejects.toThrow("it may not use TLS");
  });

  test.each([
    ["UTF-8 with a byte-order mark", "utf8"],
    ["UTF-16", "utf16le"],
  ])("read PEM files that were saved as %s", (_, encoding) => {
    const files = selfSignedFiles();
    const { tls } = serverSettingsOf(files).guard;
    for (const file of [files.tlsCert, files.tlsKey]) {
      writeFileSync(file, `\ufeff${readFileSync(file, "utf8")}`, encoding);
    }
    expect(serverSettingsOf(files).guard.tls).toEqual(tls);
  });

  test("are checked before the weights load", () => {
    const own = selfSignedFiles();
    const other = selfSignedFiles();
    for (const [options, words] of [
      [{ tlsCert: own.tlsCert }, "both a certificate and its key"],
      [{ ...own, tlsKey: other.tlsKey }, "is not the certificate's key"],
      [{ tlsCert: own.tlsKey, tlsKey: own.tlsCert }, "holds no PEM certificate"],
      [{ ...own, tlsKey: `${own.tlsKey}x` }, "no such file"],
      [{ apiKey: "two words" }, /^apiKey must be printable ASCII without spaces$/],
    ])
      expect(() => serverSettingsOf(options)).toThrow(words);
  });

  test.each([
    ["127.8.0.1", {}, undefined],
    ["::1", {}, undefined],
    ["0.0.0.0", {}, "without TLS and without a token"],
    ["node1", { apiKey }, "without TLS, so"],
    ["::", { tlsCert: "c" }, "without a token, so"],
    ["::", { tlsCert: "c", apiKey }, undefined],
  ])("on %s with %j the warning is %s", (host, options, words) => {
    expect(exposureWarnings(host, options).map(({ message }) => message)).toEqual(
      words ? [expect.stringContaining(words)] : [],
    );
  });
});

describe.runIf(describeNumaNode(0))("NUMA", () => {
  test("a server names its node, and a node that is not there is an error", async () => {
    const { server, client } = await startPair({ ...smallModel, numaNode: 0 });
    await expectRouted(expertOf(0), input, routing, (await client.execute(input, routing)).output);
    expect(server.info).toMatchObject({ numaNode: 0, backend: "native" });
    await expect(openBackend({ numaNode: 4095 })).rejects.toThrow("no NUMA node 4095");
    await expect(openBackend({ numaNode: 0, backend: "wasm" })).rejects.toThrow(
      "applies to the native backend",
    );
  });
});

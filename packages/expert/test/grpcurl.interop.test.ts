import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { selfSignedFiles } from "../../../test/certificate.js";
import { grpcurl } from "../../../test/peers.js";
import { randomInput } from "../../expert-compute/test/backend-suite.js";
import { expectRouted, expertOf, routingOf, smallModel, startPair } from "./layers.js";

const call = async (...args) => (await promisify(execFile)(grpcurl, args)).stdout;

test("grpcurl lists, describes and calls by reflection alone", async () => {
  const address = `localhost:${(await startPair(smallModel)).server.port}`;
  expect((await call("-plaintext", address, "list")).trim().split("\n")).toEqual([
    "ek.ExpertComputation",
    "ek.worker.v1.ComputationService",
    "ek.worker.v2.ComputationService",
    "grpc.health.v1.Health",
    "grpc.reflection.v1.ServerReflection",
  ]);
  expect(await call("-plaintext", address, "describe")).toContain(
    "rpc Execute ( .ek.worker.v2.ExecuteRequest )",
  );
  expect(
    await call("-plaintext", address, "describe", "ek.worker.v1.ForwardReq.SequenceInfo.experts"),
  ).toContain("repeated string experts = 2");
  await expect(call("-plaintext", address, "describe", "ek.Other")).rejects.toThrow("not found");

  const input = randomInput("fp32", [1, 20]);
  const routing = routingOf([[4, -1, 1]]);
  const [hidden_states, expert_ids, routing_weights] = [input.data, routing.ids, routing.weights].map(
    ({ buffer }) => Buffer.from(buffer).toString("base64"),
  );
  const request = {
    layer_id: 2,
    token_count: 1,
    hidden_dim: 20,
    top_k: 3,
    dtype: "ACTIVATION_DTYPE_FP32",
    hidden_states,
    expert_ids,
    routing_weights,
  };
  const reply = JSON.parse(
    await call(
      "-plaintext",
      "-d",
      JSON.stringify(request),
      address,
      "ek.worker.v2.ComputationService/Execute",
    ),
  );
  await expectRouted(expertOf(2), input, routing, {
    ...input,
    data: Buffer.from(reply.partialOutput, "base64"),
  });
});

test("grpcurl needs the certificate and the token", async () => {
  const files = selfSignedFiles();
  const { server } = await startPair({ ...smallModel, ...files, apiKey: "s3cret" });
  const check = (...flags) => call(...flags, `localhost:${server.port}`, "grpc.health.v1.Health/Check");
  const trust = ["-cacert", files.tlsCert];
  const token = ["-H", "authorization: Bearer s3cret"];
  expect(JSON.parse(await check(...trust, ...token))).toEqual({ status: "SERVING" });
  await expect(check(...trust)).rejects.toThrow("Unauthenticated");
  await expect(check(...token)).rejects.toThrow("certificate");
});

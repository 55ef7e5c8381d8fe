import { expect, it } from "vitest";
import { post, postJson, readLog, scratchFile, serve } from "../test/client.js";
import type { Simulator } from "./index.js";

const tiers = { blockSize: 4, kvTokens: 16, hostKvTokens: 32 };

/** Sends the ids from `first` on, and gives the reply's text and its cached tokens by tier. */
async function generate(server: Simulator, first: number, length = 9) {
  const input_ids = Array.from({ length }, (_, index) => first + index);
  const reply = await postJson(server, "/generate", { input_ids, sampling_params: { max_new_tokens: 4 } });
  return { text: reply.text, cached: reply.meta_info.cached_tokens_details };
}

it("restores what the pool evicted, until the second tier has lost it too", async () => {
  const logFile = scratchFile("log.jsonl");
  const server = await serve({ ...tiers, logFile });
  const { text } = await generate(server, 0);
  await generate(server, 100, 12);
  expect(await generate(server, 0)).toEqual({ text, cached: { device: 4, host: 4 } });
  expect(await generate(server, 0)).toEqual({ text, cached: { device: 8, host: 0 } });
  const metrics = await (await fetch(`${server.url}/metrics`)).text();
  expect(metrics).toMatch(/mode="device_hit"} 12\n.*mode="host_hit"} 4\n/);

  await generate(server, 200, 16);
  await generate(server, 300, 12);
  expect((await generate(server, 0)).cached).toEqual({ device: 0, host: 4 });
  await post(server, "/flush_cache", {});
  expect((await generate(server, 0)).cached).toBeNull();
  await server.close();
  expect(readLog(logFile).flatMap(({ restoredTokens }) => restoredTokens ?? [])).toEqual([4, 4]);
});

it("computes the last token of a prompt that is restored whole", async () => {
  const server = await serve(tiers);
  await generate(server, 0, 8);
  await generate(server, 100, 16);
  expect((await generate(server, 0, 8)).cached).toEqual({ device: 0, host: 7 });
});

it("corrupts only restored blocks, which stay wrong until they are evicted", async () => {
  const server = await serve({ ...tiers, faults: [{ kind: "corrupt-restore", every: 2 }] });
  const isRight: boolean[] = [];
  const { text } = await generate(server, 0);
  const ask = async () => isRight.push((await generate(server, 0)).text === text);
  await ask();
  await generate(server, 100, 16);
  await ask();
  await ask();
  await generate(server, 100, 16);
  await ask();
  // The fault is due at the second and the fourth request, and only the fourth restores anything.
  expect(isRight).toEqual([true, false, false, true]);
});

it("refuses a second tier without a prefix cache", async () => {
  await expect(serve({ ...tiers, prefixCache: false })).rejects.toThrow("needs the prefix cache");
});

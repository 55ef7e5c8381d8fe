import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { runProfile } from "../src/index.js";
import { rowsOf, served } from "./harness.js";

/** Two simulators as the ranks of one engine. A request that is not pinned goes to the rank that did not cache it. */
async function twoRanks({ owner, pages, rankOf }) {
  const ranks = [await served(), await served()];
  const seen = new Map();
  const router = createServer(async (request, response) => {
    const body = await text(request);
    const models = JSON.stringify({ data: [{ id: "simulated", owned_by: owner, max_model_len: 1000 }] });
    const page = { "/v1/models": models, ...pages }[request.url];
    if (request.method === "GET") return response.writeHead(page ? 200 : 404).end(page);
    const fields = JSON.parse(body);
    const prompt = JSON.stringify(fields.prompt ?? fields.text ?? fields.input_ids);
    const rank = Number(rankOf(request, fields) ?? 1 - (seen.get(prompt) ?? 1));
    seen.set(prompt, rank);
    const reply = await fetch(ranks[rank].server.url + request.url, { method: "POST", body });
    response.writeHead(reply.status, { "content-type": reply.headers.get("content-type") });
    for await (const bytes of reply.body) response.write(bytes);
    response.end();
  });
  await once(router.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => router.close().closeAllConnections());
  return { ...ranks[0].options, baseUrl: `http://127.0.0.1:${router.address().port}` };
}

const cacheConfig = (engine) => `vllm:cache_config_info{engine="${engine}",kv_cache_size_tokens="1400"} 1\n`;
const attentionDp = {
  tp_size: 2,
  dp_size: 1,
  attn_dp_size: 2,
  enable_dp_attention: true,
  max_total_num_tokens: 1400,
};

test.each([
  {
    owner: "vllm",
    pages: { "/metrics": cacheConfig(0) + cacheConfig(1) },
    rankOf: ({ headers }) => headers["x-data-parallel-rank"],
  },
  {
    owner: "sglang",
    pages: { "/server_info": JSON.stringify(attentionDp) },
    rankOf: (_, fields) => fields.routed_dp_rank,
  },
])("$owner's ranks are found, and each prompt returns to the one that cached it", async (engine) => {
  const result = await runProfile(await twoRanks(engine));
  expect(result.profile).toMatchObject({ attentionDpSize: 2, maxKvTokens: 2800 });
  expect(rowsOf(result)[100][0]).toBe(2);
  expect(Math.min(...result.cases.map(({ metrics }) => metrics.cached_share.value))).toBeGreaterThan(0.9);
});

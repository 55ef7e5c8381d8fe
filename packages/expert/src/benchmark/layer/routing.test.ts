import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../../test/scratch.js";
import { openRouter } from "./routing.js";

const layout = { numExperts: 8, topK: 2, moeLayers: [1, 2] };
const visit = { layer: 1, visit: 0, visits: 1, tokens: 40_000 };

async function shares(options, topK, seed = 1) {
  const { ids } = (await openRouter({ ...layout, topK }, seed, options)).draw(visit);
  const counts = Array(8).fill(0);
  for (const id of ids) counts[id] += 1 / visit.tokens;
  return counts;
}

test("uniform routing favours none, and skewed routing follows Zipf's law", async () => {
  expect(await shares({}, 2)).toEqual(Array(8).fill(expect.closeTo(0.25, 1.7)));
  const harmonic = 761 / 280;
  const sorted = (await shares({ routing: "skewed" }, 1)).sort((a, b) => b - a);
  expect(sorted).toEqual(sorted.map((_, rank) => expect.closeTo(1 / (rank + 1) / harmonic, 1.7)));
});

test("no token gets an expert twice, however steep the skew", async () => {
  expect(await shares({ skew: 4 }, 8)).toEqual(Array(8).fill(expect.closeTo(1, 6)));
});

test("the seed fixes the routing", async () => {
  expect(await shares({}, 2, 5)).toEqual(await shares({}, 2, 5));
  expect(await shares({}, 2, 5)).not.toEqual(await shares({}, 2, 6));
});

function npy(shape, values) {
  const header = `{'descr': '|u1', 'fortran_order': False, 'shape': (${shape})}\n`;
  return Buffer.concat([
    Buffer.from("\x93NUMPY\x01\0", "latin1"),
    Buffer.of(header.length, 0),
    Buffer.from(header),
    Buffer.from(values),
  ]);
}

const replay = (content, name = Buffer.isBuffer(content) && content[0] === 0x93 ? "r.npy" : "r.txt") =>
  openRouter(layout, 1, { routing: join(scratchFolder({ [name]: content }), name) });
const idsOf = (router, change) => [...router.draw({ ...visit, tokens: 3, ...change }).ids];

test.each([
  "0 7\n3 1\n",
  "\ufeff# from a run\r\n0,7,\r\n\r\n3, 1\r\n,,\r\n",
  'sep=;\n"token";"expert_0";"expert_1";"weight_0"\n"5";"0";"7";"0,5"\n"6";"3";"1";"0,5"',
  "0.000000000000000000e+00 7.000000000000000000e+00\n3.0\t1.0",
  "id,topk_ids_0,topk_ids_1,entropy\n0,0,7,1.5\n1,3,1,2",
  'token,expert_0,expert_1\n",",0,7\n"a;""b""\n",3,1',
  "token,pos,expert_0,expert_1\n#,5,0,7\n# a note\n##ing,6,3,1",
  'token\te0\te1\n"\t0\t7\n"\t3\t1',
  "token e0 e1\n# 0 7\n, 3 1",
  "#,e0,e1\n1,0,7\n2,3,1",
  "# pos e0 e1\n5 0 7\n6 3 1",
  "# experts by topk\n0 7\n3 1",
  "pos token experts\n0 a 0 7\n1 b 3 1",
  "# expert ids\n0 7\n3 1",
  ',experts\n0,"[0, 7]"\n1,[3 1]',
  "[0, 7]\n[3, 1]",
  "[\n [0,\n 7],\n [3, 1]\n]",
  '{"topk_ids": [0, 7]}\n{"experts": [3, 1], "weights": [0.5, 0.5]}',
  Buffer.from("\ufeff0 7\r\n3 1", "utf16le"),
  npy([2, 2], [0, 7, 3, 1]),
])("recording %# is the same two tokens, which repeat", async (content) => {
  const router = await replay(content);
  expect([idsOf(router), router.params]).toEqual([[0, 7, 1, 3, 0, 7], (await replay("0 7\n3 1")).params]);
  expect(router.warnings([visit])).toEqual([]);
});

test.each([
  "layer,e0,e1\n1,0,7\n2,3,1",
  "Layer No,experts\n1,0,7\n2,3,1",
  '{"layer_name": "b", "layer_idx": 2, "experts": [3, 1]}\n{"moe_layer": 1, "experts": [0, 7]}',
  '{"layer": 2, "experts": [3, 1]}\n{"layer_id": 1, "expert_ids": [0, 7]}',
  '{"position": 0, "experts": [[0, 7], [3, 1]]}',
  '{"layer": 1, "topk_ids": [[0, 7], [4, 5]]}\n{"layer": 2, "topk_ids": [[3, 1]]}',
  "[[[0, 0], [0, 7], [3, 1]]]",
  npy([1, 2, 2], [0, 7, 3, 1]),
  npy([1, 3, 2], [0, 0, 0, 7, 3, 1]),
])("recording %# gives each layer its own", async (content) => {
  const router = await replay(content);
  expect([1, 2].map((layer) => idsOf(router, { layer, tokens: 1 }))).toEqual([
    [0, 7],
    [1, 3],
  ]);
});

test("a long recording is sampled from end to end", async () => {
  const router = await replay([0, 1, 2, 3, 4, 5].map((id) => `${id} 7`).join("\n"));
  expect([0, 1, 2].map((visit) => idsOf(router, { visit, visits: 3, tokens: 1 })[0])).toEqual([0, 2, 4]);
});

test("the fingerprint is that of the ids, and stays what stored results have", async () => {
  const router = await replay("0 7\n3 1");
  expect([router.fingerprint, router.params.routingHash]).toEqual(["fb2b5f11e292", "fb2b5f11e292"]);
  expect((await replay("0 7\n3 2")).fingerprint).not.toBe(router.fingerprint);
});

test("rows that are not replayed are counted and named", async () => {
  const lines = ["Routing of a run", "layer,e0,e1", "1,0,7", "#1,2,7", "layer,e0,e1", "1,3,1", "2,4,5"];
  const [warning] = (await replay(lines.join("\n"))).warnings([{ ...visit, tokens: 1 }]);
  expect(warning).toMatchObject({ code: "rows-left-out", count: 5 });
  expect(warning.reasons.map(({ rows, reason }) => [rows[0].line, reason])).toEqual([
    [1, "it is above the header on line 2"],
    [4, "it is a comment"],
    [5, "it repeats the header"],
    [6, "the requests hold fewer tokens than the recording"],
    [7, "its layer was not run"],
  ]);
});

test.each([
  ['token,e0,e1\n",0,7\ncat,1,2\n",3,1', "line 2: an open quote joins this row to line 4"],
  ["", "it has no tokens"],
  [Buffer.from("0 7\n3 1", "utf16le"), "is not a list of expert ids"],
  ["0 7\n3 8", "line 2 (3 8) has expert 8, out of the range 0 to 7"],
  ["0 7\n3", "line 2 (3) has 1 experts, but top-k is 2"],
  ["0 0", "line 1 (0 0) names an expert twice"],
  ["0 0.5", "line 1 (0 0.5) is not a list of expert ids"],
  ["0,7\n#N/A,1", "line 2 (#N/A,1) is not a list"],
  ['[0, 7]\n{"experts": [3,', "[3,) is not a list"],
  ["layer,e0,e1\n0,1,2", "line 2 (0,1,2) has layer 0, not among the MoE layers 1-2"],
  ['[0, 7]\n{"layer": 1, "experts": [3, 1]}', "only some of its tokens name a layer"],
  [npy([2, 2], [0, 7, 3]), "truncated"],
  [npy([1, 1, 2], [0, 7]), "it has 1 layers"],
])("bad recording %# is named", async (content, words) => {
  await expect(replay(content)).rejects.toMatchObject({
    option: "routing",
    message: expect.stringContaining(words),
  });
});

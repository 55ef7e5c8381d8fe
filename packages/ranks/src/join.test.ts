import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { failures, join, listening, places } from "../test/teams.js";

describe.each(Object.entries(places))("over %s", (_, find) => {
  test("ranks share a run, and none goes on before the last has come", async () => {
    const at = await find();
    const teams = await Promise.all([2, 1, 0].map((rank) => join(at, rank, 3, { host: rank ? "b" : "a" })));
    expect(new Set(teams.map(({ rankInfo }) => rankInfo.runId)).size).toBe(1);
    expect(teams.map(({ rankInfo }) => [rankInfo.localRank, rankInfo.localSize])).toEqual([
      [1, 2],
      [0, 2],
      [0, 1],
    ]);
    const events: string[] = [];
    const early = teams.slice(1).map((team) => team.barrier({}).then(() => events.push("went")));
    await sleep(150);
    events.push("came");
    await Promise.all([teams[0].barrier({}), ...early]);
    expect(events).toEqual(["came", "went", "went"]);
    await Promise.all(teams.map((team) => team.leave()));
    expect(teams.some(({ signal }) => signal.aborted)).toBe(false);
    if ("folder" in at) expect(readdirSync(at.folder)).toEqual([]);
  });

  test("a clock's offset is found within the error that is stated", async () => {
    const at = await find();
    const teams = await Promise.all([join(at, 0, 2), join(at, 1, 2, { now: () => Date.now() - 90_000 })]);
    const { clockOffsetMs, clockErrorMs } = teams[1].rankInfo;
    expect(Math.abs(clockOffsetMs + 90_000)).toBeLessThanOrEqual(clockErrorMs);
    expect(clockOffsetMs).toBeLessThan(-60_000);
    await Promise.all(teams.map((team) => team.leave()));
  });

  test("ranks with different work all stop", async () => {
    const at = await find();
    const told = await failures([0, 1].map((rank) => join(at, rank, 2, { terms: { seed: rank } })));
    expect(told).toEqual(
      Array(2).fill("rank 1 (node1) has seed 1, but rank 0 has 0; give every rank the same flags"),
    );
  });

  test("two processes cannot be one rank", async () => {
    const at = await find();
    for (const message of await failures([0, 1, 1].map((rank) => join(at, rank, 3)))) {
      expect(message).toContain("two processes are rank 1");
    }
  });

  test.each([
    ["the disk is full", "rank 1 (node1) stopped: the disk is full"],
    [undefined, "rank 1 (node1) ended while others had more to run"],
  ])("a rank that leaves with the problem %s ends the others' wait", async (problem, message) => {
    const at = await find();
    const [first, second] = await Promise.all([0, 1].map((rank) => join(at, rank, 2)));
    const left = second.leave(problem);
    await expect(first.barrier({})).rejects.toThrow(message);
    expect(first.signal.reason.message).toBe(message);
    await Promise.all([first.leave(), left]);
  });
});

test("what a killed run left in the folder does not mislead the next", async () => {
  const board = JSON.stringify({ runId: "old", sentAt: 0, round: 0, startAt: 0, tokens: [] });
  const folder = scratchFolder({ ".llmkit-ranks/current": "old", ".llmkit-ranks/old/board": board });
  const early = join({ folder }, 1, 2);
  await sleep(100);
  const teams = await Promise.all([join({ folder }, 0, 2), early]);
  expect(teams[1].rankInfo.runId).toBe(teams[0].rankInfo.runId);
  await Promise.all(teams.map((team) => team.leave()));
});

test("a place that cannot be used is refused at once", async () => {
  await expect(join({ folder: `${scratchFolder()}/absent` }, 1, 2)).rejects.toThrow(
    "absent: it does not exist",
  );
  const { at, close } = await listening();
  onTestFinished(async () => void (await close()));
  await expect(join(at, 0, 2)).rejects.toThrow("the port is in use");
});

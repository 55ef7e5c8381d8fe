// The failures that only a timeout can find.
import { describe, expect, test } from "vitest";
import { failures, join, places } from "./teams.js";

describe.each(Object.entries(places))("over %s", (_, find) => {
  test("ranks that never come are named", async () => {
    const at = await find();
    const told = await failures([0, 2].map((rank) => join(at, rank, 5, { joinMs: 1500 })));
    for (const message of told) expect(message).toMatch(/^ranks 1,3-4 of 5 did not come to .* within 1.5 s/);
    await expect(join(at, 1, 2, { joinMs: 50 })).rejects.toThrow("rank 0 did not come");
  });

  test("a rank that falls silent is taken for dead", async () => {
    const at = await find();
    const teams = await Promise.all([
      join(at, 0, 2, { beatMs: 100, silentBeats: 15 }),
      join(at, 1, 2, { beatMs: 1e6 }),
    ]);
    await expect(teams[0].barrier({})).rejects.toThrow("rank 1 (node1) has been silent for 1.5 s");
    await Promise.all(teams.map((team) => team.leave()));
  });
});

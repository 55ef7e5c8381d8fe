import { expect, onTestFinished, test, vi } from "vitest";
import { benchmarkSettingsOf } from "./settings.js";
import { warmUp } from "./warm-up.js";

async function indicesSent(latencyMs, warmupMs) {
  const indices = [];
  const clock = vi.spyOn(performance, "now").mockImplementation(() => indices.length * latencyMs);
  onTestFinished(() => clock.mockRestore());
  await warmUp(async (index) => indices.push(index) && { latencyMs, calls: [{}] }, { warmup: 2, warmupMs });
  return indices;
}

test("only fast requests go on for the warm-up's time, and then end as the counted ones did", async () => {
  expect(await indicesSent(1, 3)).toEqual([0, 1, 2, 3, 4, 0, 1]);
  expect(await indicesSent(50, 300)).toEqual([0, 1]);
  expect(await indicesSent(1, 0)).toEqual([0, 1]);
});

test("a real model over gRPC gets that time, unless the warm-up was given", () => {
  const options = [{ model: "m" }, {}, { model: "m", warmup: 9 }, { model: "m", inProcess: true }];
  expect(options.map((each) => benchmarkSettingsOf(each).warmupMs)).toEqual([3000, 0, 0, 0]);
});

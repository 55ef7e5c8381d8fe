import { expect, test } from "vitest";
import { ClientHealth } from "./client-health.js";

test.each([
  [{}, []],
  [{ busyMs: 900 }, [/busy 90%/]],
  [{ lagsMs: Array(50).fill(4) }, [/lagged 4.0 ms/]],
  [{ lateMs: 30 }, [/15 of 15 sends/]],
])("a client that is the bottleneck is named: %j", ({ lateMs = 1, ...load }, symptoms) => {
  const health = new ClientHealth(5);
  health.addReport({ busyMs: 300, elapsedMs: 1000, lagsMs: Array(50).fill(0.5), ...load });
  for (let job = 0; job < 20; job++) health.addOutcome({ job, turn: 0, lateMs });
  expect(health.symptoms).toEqual(symptoms.map((pattern) => expect.stringMatching(pattern)));
});

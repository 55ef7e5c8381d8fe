import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Transfer, Transfers } from "./client/transfers.js";
import { withDeadline } from "./deadline.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("a call that never answers fails at its deadline", async () => {
  const failed = vi.fn();
  withDeadline("open x", 800, new Promise(() => undefined)).catch(failed);
  await vi.advanceTimersByTimeAsync(799);
  expect(failed).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(failed.mock.calls[0][0]).toMatchObject({ code: "timeout", option: "timeoutMs" });
});

function queued(count) {
  const reports = [];
  const engine = { submit: (_way, _offset, _buffer, report) => reports.push(report), stop: vi.fn() };
  const transfers = new Transfers(engine, { path: "x", alignment: 1, timeoutMs: 800 });
  const pages = Array.from({ length: count }, () => new Transfer(new Uint8Array(8), vi.fn()));
  for (const [i, page] of pages.entries()) transfers.start(page, "read", 8 * i);
  return { reports, transfers, pages };
}

test("waiting in a long line is no hang", () => {
  const { reports, transfers } = queued(20);
  for (const report of reports) {
    vi.advanceTimersByTime(700);
    report(8, 1);
  }
  vi.advanceTimersByTime(10_000);
  expect(transfers.stalled).toBeUndefined();
});

test("one request that hangs is found while others go on, and a late answer is ignored", () => {
  const { reports, transfers, pages } = queued(20);
  for (const report of reports.slice(1)) {
    vi.advanceTimersByTime(100);
    report(8, 1);
  }
  reports[0](8, 1);
  expect(transfers.stalled.message).toContain("at offset 0");
  expect(pages.map(({ done }) => done.mock.calls.length)).toEqual(Array(20).fill(1));
  expect([pages[0].error?.code, pages[1].error?.code]).toEqual(["timeout", undefined]);
});

// Sends an agent's session on a sending thread. A turn goes when the replies that it waits for have ended and its
// think time has passed. Each prompt is whole and all of a session's would not fit in memory, so the main thread
// makes one while the turn before it is in flight.
import { now } from "../clock.js";
import type { SessionPlan } from "../workloads/types.js";
import { type ClaimedJob, prepareRequest, type SenderContext, sendRequest } from "./conversation.js";

/** A failed turn does not end the session, since no prompt depends on a reply. */
export async function sendSession(
  context: SenderContext,
  claim: ClaimedJob,
  plan: SessionPlan,
): Promise<void> {
  const startAt = now();
  const jobShare = 1 / plan.waits.length;
  /** When each turn leaves and when it ends. A turn that is not sent does both at once. */
  const departures: Promise<void>[] = [];
  const ends: Promise<number>[] = [];

  async function sendTurn(turn: number, depart: () => void): Promise<number> {
    const { after, thinkMs } = plan.waits[turn];
    const isFirst = turn === 0;
    if (after.length > 0) await departures[after[0]];
    if (!isFirst && !context.maySend()) return now();
    const content = isFirst ? claim.job.turns[0] : await context.fetchTurn(plan.number, turn);
    const prepared = prepareRequest(context, claim, turn, content);
    prepared.outcome.jobShare = jobShare;
    if (!isFirst) {
      const endedAts = await Promise.all(after.map((earlier) => ends[earlier]));
      const dueAt = Math.max(startAt, ...endedAts) + thinkMs;
      await context.waitUntil(dueAt);
      if (!context.maySend()) return now();
      prepared.outcome.lateMs = now() - dueAt;
    }
    depart();
    await sendRequest(context, prepared, false);
    return prepared.outcome.endedAt;
  }

  for (const turn of plan.waits.keys()) {
    departures.push(
      new Promise((depart) => {
        ends.push(sendTurn(turn, depart).finally(depart));
      }),
    );
  }
  await Promise.all(ends);
}

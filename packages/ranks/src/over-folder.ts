// The transport for ranks that meet in a folder which all of them can see:
//   .llmkit-ranks-JOB/current      the id of the latest run
//   .llmkit-ranks-JOB/RUN/board    the run's state, which rank 0 replaces
//   .llmkit-ranks-JOB/RUN/in/      a file for each message of a rank, which rank 0 reads and removes
import { mkdir, readdir, readFile, rename, rm, rmdir, unlink, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { CoreError, checkWritable, codeOf, describeWriteFailure, messageOf } from "@llmkit/core";
import { RankError } from "./error.js";
import type { Place } from "./place.js";
import { Poller } from "./poller.js";
import {
  type CoordinatorEvents,
  type CoordinatorLink,
  type ParticipantEvents,
  type ParticipantLink,
  parseMessage,
  type RankState,
  type RunState,
  type Transport,
} from "./protocol.js";

/** Stays well below the limit on open files. */
const MESSAGES_READ_AT_ONCE = 64;
/** Keeps the folder's name within what file systems allow. */
const MAX_JOB_NAME_LENGTH = 100;

const ignore = (): undefined => undefined;

export async function overFolder(folder: string, { job, size }: Place): Promise<Transport> {
  const refuse = (error: unknown): never => {
    throw cannotMeet(folder, error);
  };
  await checkWritable(join(folder, ".llmkit-probe")).catch(refuse);
  const root = join(folder, rootNameOf(job));
  const poller = new Poller(size);
  return {
    where: folder,
    advice: "all must be started and see that folder, or else be given HOST:PORT of rank 0",
    setWaiting: (isWaiting) => poller.setWaiting(isWaiting),
    listen: (runId, events) => listen(root, runId, poller, events).catch(refuse),
    connect: (events) => connect(root, poller, events),
  };
}

function rootNameOf(job: string | undefined): string {
  if (!job) return ".llmkit-ranks";
  return `.llmkit-ranks-${job.replace(/[^\w.-]/g, "_").slice(-MAX_JOB_NAME_LENGTH)}`;
}

function cannotMeet(folder: string, error: unknown): RankError {
  return new RankError("cannot-meet", `the ranks cannot meet in ${folder}: ${whyUnusable(error)}`, {
    option: "rendezvous",
  });
}

/** A `CoreError` is about the probe file, which the user never named. So only its cause is told, as the folder's. */
function whyUnusable(error: unknown): string {
  if (!(error instanceof CoreError)) return messageOf(error);
  return codeOf(error.cause) === "ENOENT" ? "it does not exist" : describeWriteFailure(error.cause);
}

async function listen(
  root: string,
  runId: string,
  poller: Poller,
  events: CoordinatorEvents,
): Promise<CoordinatorLink> {
  const currentPath = join(root, "current");
  const runFolder = join(root, runId);
  const inbox = join(runFolder, "in");
  await mkdir(inbox, { recursive: true });
  await replaceFile(currentPath, runId, runId);

  const takeMessage = async (name: string): Promise<void> => {
    const path = join(inbox, name);
    const state = parseMessage<RankState>(await readFile(path, "utf8").catch(ignore));
    if (!state) return;
    events.onRankState(state);
    await unlink(path).catch(ignore);
  };
  const stopPolling = poller.start(async () => {
    const names = (await readdir(inbox)).filter((name) => !name.endsWith(".tmp"));
    while (names.length > 0) await Promise.all(names.splice(0, MESSAGES_READ_AT_ONCE).map(takeMessage));
  });
  const writer = serialWriter<RunState>((state) =>
    replaceFile(join(runFolder, "board"), JSON.stringify(state), runId),
  );
  return {
    publish: writer.write,
    async close() {
      await Promise.all([stopPolling(), writer.drain()]);
      // A later run may be using the same root already, so only this run's files go.
      const currentRunId = await readFresh(currentPath).catch(ignore);
      if (currentRunId === runId) await unlink(currentPath).catch(ignore);
      await rm(runFolder, { recursive: true, force: true, maxRetries: 3 }).catch(ignore);
      await rmdir(root).catch(ignore);
    },
  };
}

function connect(root: string, poller: Poller, events: ParticipantEvents): ParticipantLink {
  let runId = "";
  let lastText = "";
  let sentCount = 0;
  const stopPolling = poller.start(async () => {
    if (!events.isJoined()) runId = basename((await readFresh(join(root, "current"))) ?? "");
    const text = await readFresh(join(root, runId, "board")).catch((error) => {
      // Rank 0 removes the run's folder when it ends.
      if (codeOf(error) === "ENOENT" && events.isJoined()) events.onCoordinatorLost();
      return undefined;
    });
    // A state that has not changed is no sign of life.
    if (text === undefined || text === lastText) return;
    lastText = text;
    const state = parseMessage<RunState>(text);
    if (state) events.onRunState(state);
  });
  const writer = serialWriter<RankState>((state) => {
    const name = `${state.token}-${sentCount++}`;
    return replaceFile(join(root, runId, "in", name), JSON.stringify(state), state.token);
  });
  return {
    send: writer.write,
    async close() {
      await Promise.all([stopPolling(), writer.drain()]);
    },
  };
}

/**
 * NFS remembers for up to a minute that a name was missing, unless its folder is opened, so this lists the
 * folder first.
 */
async function readFresh(path: string): Promise<string | undefined> {
  const names = await readdir(dirname(path));
  return names.includes(basename(path)) ? readFile(path, "utf8") : undefined;
}

/** An atomic write without the fsync of `writeFileAtomic`, which would disturb a file system that is being measured. */
async function replaceFile(path: string, text: string, writerName: string): Promise<void> {
  const draftPath = `${path}.${writerName}.tmp`;
  await writeFile(draftPath, text);
  await rename(draftPath, path);
}

/** Writes one message at a time, in order. A failure is ignored, since the next heartbeat sends the state again. */
function serialWriter<Message>(write: (message: Message) => Promise<void>): {
  write(message: Message): void;
  drain(): Promise<void>;
} {
  let lastWrite = Promise.resolve();
  return {
    write(message) {
      lastWrite = lastWrite.then(() => write(message)).catch(ignore);
    },
    drain: () => lastWrite,
  };
}

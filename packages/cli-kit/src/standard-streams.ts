// Connects a command to stdout and stderr, so that no secret is printed and no failed write goes unnoticed.
import { writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { Writable } from "node:stream";
import { codeOf, Masker, writeError } from "@llmkit/core";
import { exitCodes } from "./exit.js";
import { Terminal } from "./terminal.js";

const STDOUT_FD = 1;

/** A reader that stops early, such as `head`, or a terminal that was closed. Neither loses what anyone wants. */
const READER_GONE = new Set(["EPIPE", "ECONNRESET", "ERR_STREAM_DESTROYED"]);

let hasFailed = false;

/** The terminal of this process, which masks the secrets in its arguments and its environment. */
export function openTerminal(): Terminal {
  const masker = new Masker({ argv: process.argv.slice(2), inherited: process.env }, { ownText: true });
  return new Terminal(standardOutput(), process.stderr, masker);
}

/** Prints text that is all llmkit's own, such as the help, in which there is no secret to mask. */
export function writeOwnText(text: string): void {
  standardOutput().write(text);
}

function standardOutput(): NodeJS.WritableStream {
  // To Node, a pipe and a terminal are both sockets.
  return process.stdout instanceof Socket ? process.stdout : redirectedFile();
}

/** A failed write stops neither the run nor its saving. One to stdout makes the exit code 1. */
export function watchStandardStreams(): void {
  process.stdout.on("error", reportFailure);
  process.stderr.on("error", () => undefined);
}

/** When the disk fills up partway through a write, Node's own stream for a file drops the rest with no error. */
function redirectedFile(): Writable {
  const stream = new Writable({
    write(chunk: Buffer, _encoding, done) {
      try {
        writeFileSync(STDOUT_FD, chunk);
        done();
      } catch (error) {
        done(error as Error);
      }
    },
  });
  return stream.on("error", reportFailure);
}

function reportFailure(error: Error): void {
  if (hasFailed || process.stdout.isTTY || READER_GONE.has(codeOf(error) ?? "")) return;
  hasFailed = true;
  process.stderr.write(`error: ${writeError("to stdout", error).message}\n`);
  process.on("exit", (code) => {
    if (code === exitCodes.done || code === exitCodes.cannotTell) process.exitCode = exitCodes.failed;
  });
}

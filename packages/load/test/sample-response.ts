// One streamed HTTP response, and what the parsers make of it.
import { Reply } from "../src/wire/reply.js";
import { ResponseParser } from "../src/wire/response-parser.js";
import { event } from "./harness.js";

export const bytesOf = (text) => Buffer.from(text).toString("latin1");
export const token = (text) => event({ choices: [{ text }] });
export const stream = `${token("a €")}: ping\n\n${token(" b  c")}${token("😀")}${event({ choices: [], usage: { prompt_tokens: 7, completion_tokens: 3 } })}${event("[DONE]")}`;
export const chunked = (body) => {
  const chunks = bytesOf(body)
    .match(/[\s\S]{1,37}/g)
    .map((part) => `${part.length.toString(16)}\r\n${part}\r\n`);
  return `HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n${chunks.join("")}0\r\nTrailer: x\r\n\r\n`;
};

export function read(pieces) {
  const reply = new Reply(true);
  const parser = new ResponseParser({ onHead() {}, onBody: (bytes) => reply.push(bytes, 1) });
  for (const piece of pieces) parser.push(piece);
  reply.finish();
  const { text, times, promptTokens, outputTokens } = reply.facts;
  return { text, events: times.length, promptTokens, outputTokens, ended: parser.done || parser.endsAtClose };
}

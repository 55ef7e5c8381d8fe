// The least that a Node client can do: send bench-serving's requests all at once, and read without parsing.
// Usage: bare-loop.ts URL MODEL PROMPTS.jsonl
import { connect } from "node:net";
import { encodeRequest, type RequestStyle } from "../../packages/load/src/wire/request.js";
import { readJsonLines } from "../files.js";
import type { PromptRow } from "./prompts.js";

const [url, model, file] = process.argv.slice(2);
const { host, hostname, port } = new URL(url);
const style: RequestStyle = {
  route: "completions",
  path: "/v1/completions",
  query: "",
  // The server's close ends each stream, so no byte has to be looked at.
  headers: { host, "content-type": "application/json", accept: "*/*", connection: "close" },
  model,
  stream: true,
  temperature: 0,
  ignoreEos: true,
  extraBody: {},
  omit: [],
};
const onread = { buffer: Buffer.allocUnsafe(65_536), callback: (): boolean => true };

for (const [index, { text, output_length }] of readJsonLines<PromptRow>(file).entries()) {
  const socket = connect({ host: hostname, port: Number(port), noDelay: true, onread });
  socket.write(encodeRequest(style, { text }, output_length, String(index)).bytes);
}

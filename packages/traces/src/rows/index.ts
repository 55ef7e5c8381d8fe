// The rows of a JSON, CSV or text file of any size. @llmkit/load reads its files of prompts with these too.
export { type Field, fieldKey, parseOrKeep, RowFields, toNumber } from "./fields.js";
export { fingerprintRows, fingerprintText } from "./fingerprint.js";
export { badFile, badRow, type DatasetRow, quote } from "./row.js";
export { readRows } from "./rows.js";

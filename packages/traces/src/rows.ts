// The rows of a JSON, CSV or text file of any size. @llmkit/load reads its files of prompts with these too.
export { type Field, type FieldName, fieldKey, parseOrKeep, RowFields, toNumber } from "./rows/fields.js";
export { fingerprintRows, fingerprintText } from "./rows/fingerprint.js";
export { badFile, badRow, type DatasetRow, quote } from "./rows/row.js";
export { readRows } from "./rows/rows.js";

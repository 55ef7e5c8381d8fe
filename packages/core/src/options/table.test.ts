import { expect, test } from "vitest";
import { errorData, LlmkitError } from "../error.js";
import { listOf } from "./collections.js";
import { repeatOption } from "./common.js";
import { integer, size } from "./numbers.js";
import { checkOptions, option, paramsOf, refuseOptions } from "./table.js";
import { word } from "./words.js";

class DemoError extends LlmkitError {
  static codes = { "invalid-option": "usage", timeout: "run" };
}

const table = {
  model: option({ type: word, help: "The model", isRequired: true, param: "modelName" }),
  pageBytes: option({ type: listOf(size({ min: 16 }), { isUnique: true }), help: "A page", param: true }),
  readPercent: option({ type: integer({ min: 0, max: 100 }), help: "Reads", default: 70, param: true }),
  repeat: repeatOption,
};

function errorOf(action) {
  try {
    action();
  } catch (error) {
    return error;
  }
}

test("fills in defaults, makes lists, and keeps only the table's options", () => {
  const given = { model: "m", pageBytes: 64, readPercent: 0, repeat: undefined, signal: "other" };
  expect(checkOptions(table, given, DemoError)).toStrictEqual({
    model: "m",
    pageBytes: [64],
    readPercent: 0,
    repeat: 1,
  });
  expect(checkOptions(table, { model: "m", pageBytes: [64, 32, 64] }, DemoError).pageBytes).toEqual([64, 32]);
});

test.each([
  [{}, "model", "is required"],
  [{ model: "m", readPercent: 101 }, "readPercent", "must be a whole number from 0 to 100, got 101"],
  [{ model: "m", pageBytes: [64, 8] }, "pageBytes", "must be a whole number of bytes from 16 B up, got 8"],
])("%j is refused in the package's own error, with the option as data", (given, name, problem) => {
  const error = errorOf(() => checkOptions(table, given, DemoError));
  expect(error).toBeInstanceOf(DemoError);
  expect(error.kind).toBe("usage");
  expect(errorData(error)).toEqual({
    code: "invalid-option",
    message: `${name} ${problem}`,
    option: name,
    problem,
  });
});

test("an error's kind comes from its code", () => {
  expect(new DemoError("timeout", "no reply").kind).toBe("run");
});

test("an option that would be ignored is refused", () => {
  const refuse = (given) => refuseOptions(given, ["readPercent"], "to the mixed workload", DemoError);
  expect(() => refuse({ readPercent: 0 })).toThrow("readPercent applies only to the mixed workload");
  expect(() => refuse({ readPercent: undefined })).not.toThrow();
});

test("params are the marked options that have a value", () => {
  const values = { model: "m", pageBytes: 64, readPercent: undefined, repeat: 3 };
  expect(paramsOf(table, values)).toStrictEqual({ modelName: "m", pageBytes: 64 });
});

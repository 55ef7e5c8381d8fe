// A tool may add one field of its own to a result document, which is called an extra. Each file in this folder
// declares one tool's extra as an interface, which the tool writes by.
//
// Loading a document does not check its extras. Where the report shows one, the file also has a reader: a schema
// for the fields that are shown. A reader is looser than the interface, since the document may come from an older
// or a newer llmkit. It takes zod as an argument, because loading zod would add 100 ms to every tool's start.
import type * as Zod from "zod";

/** `Read`, with `never` for each field, at any depth, that `Written` does not have. */
type OnlyFieldsOf<Written, Read> = Read extends readonly (infer ReadItem)[]
  ? OnlyFieldsOf<Written extends readonly (infer Item)[] ? Item : never, ReadItem>[]
  : Read extends object
    ? {
        [Field in keyof Read]: Field extends keyof Written
          ? OnlyFieldsOf<NonNullable<Written[Field]>, Read[Field]>
          : never;
      }
    : Read;

/**
 * The schema of a reader that gives `Read`. It fits only if it accepts all that a tool can write as `Written`,
 * and reads no field that `Written` lacks. So a field that is renamed or retyped does not compile.
 */
export type ReaderOf<Written, Read> = [Written] extends [Read]
  ? Zod.ZodType<OnlyFieldsOf<Written, Read>>
  : "the reader refuses what the tool writes";

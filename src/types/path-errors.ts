// In these types, `OWNER` is the tool or case that declares a rule, as in "Tool 'refund'", and `RULE` is its field.

/** A tool that a rule refers to. */
export interface Target {
  name: string;
  input: unknown;
  output: unknown;
}

/** A message for each `FIELD` that the input of `TARGET` lacks. */
export type InputErrors<FIELD, TARGET, OWNER extends string, RULE extends string> = FIELD extends string
  ? PathErrors<`input.${FIELD}`, TARGET, OWNER, RULE>
  : never;

/** A message for each `PATH` that `TARGET` lacks, or that has a `*` segment and is not on a `WILDCARD_SIDE`. */
export type PathErrors<
  PATH,
  TARGET,
  OWNER extends string,
  RULE extends string,
  WILDCARD_SIDE extends string = never,
> = PATH extends `${WILDCARD_SIDE}.${string}`
  ? UnknownPathError<PATH, TARGET, OWNER, RULE>
  : PATH extends `${string}.*${'' | `.${string}`}`
    ? `${OWNER} has '${PATH}' in ${RULE}. Only a provenance source, or an output path of requires or notAfter, may have *.`
    : UnknownPathError<PATH & string, TARGET, OWNER, RULE>;

/** A field whose type is `string` is left to the check at run time. */
type UnknownPathError<PATH extends string, TARGET, OWNER extends string, RULE extends string> = TARGET extends Target
  ? `input.${string}` extends PATH
    ? never
    : true extends (
          PATH extends `${infer SIDE extends 'input' | 'output'}.${infer REST}`
            ? HasPath<TARGET[SIDE], REST>
            : false
        )
      ? never
      : `${OWNER} references unknown field '${PATH}' of tool '${TARGET['name']}' in ${RULE}.`
  : never;

/** Whether `VALUE` may have a value at `PATH`. One of unknown type, such as an MCP tool's input, may. */
type HasPath<VALUE, PATH extends string> = unknown extends VALUE
  ? true
  : [VALUE] extends [never]
    ? true
    : VALUE extends readonly (infer ITEM)[]
      ? HasField<Record<`${number}` | '*', ITEM> & { length: number }, PATH>
      : VALUE extends object
        ? HasField<VALUE, PATH>
        : false;

type HasField<VALUE, PATH extends string> = PATH extends `${infer FIELD}.${infer REST}`
  ? FIELD extends keyof VALUE
    ? HasPath<VALUE[FIELD], REST>
    : false
  : PATH extends keyof VALUE
    ? true
    : false;

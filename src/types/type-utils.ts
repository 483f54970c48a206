/** The type of an optional field, or `never` if it is absent. `any` has no fields. */
export type Field<OBJECT, KEY> = unknown extends OBJECT
  ? never
  : KEY extends keyof OBJECT
    ? NonNullable<OBJECT[KEY]>
    : never;

/** The element type of an optional array field. */
export type Items<OBJECT, KEY> = Field<Field<OBJECT, KEY>, number>;

/**
 * Infers `ACTUAL` from a value, but checks the value against `EXPECTED`. Checked against its own type, it could have
 * any misspelt key.
 */
export type Capture<ACTUAL, EXPECTED> = [ACTUAL] extends [unknown] ? EXPECTED : ACTUAL;

/** The parameter type of a rule's callback. If the tool does not declare it, the callback's annotation may. */
// biome-ignore lint/suspicious/noExplicitAny: `unknown` would reject every annotation.
export type AnyIfUnknown<VALUE> = unknown extends VALUE ? any : VALUE;

/** `VALID` if the union `MESSAGES` is empty. Otherwise, a type that fails to compile with one of the messages. */
export type ValidOrError<VALID, MESSAGES> = [MESSAGES] extends [never] ? VALID : CompileError<LastMember<MESSAGES>>;

/** The compiler starts its message with the name of a missing property, if only one is missing. */
type CompileError<MESSAGE extends string> = {
  // biome-ignore lint/suspicious/noExplicitAny: only an `any` index signature accepts an interface's other properties.
  [KEY in keyof (Record<MESSAGE, unknown> & Record<string, unknown>)]: any;
};

/** One member of a union: inference from overloads reads only the last. */
type LastMember<UNION> = (UNION extends unknown ? (overload: () => UNION) => void : never) extends (
  overloads: infer OVERLOADS,
) => void
  ? OVERLOADS extends () => infer LAST
    ? LAST & string
    : never
  : never;

/** One node of a JSON Schema. Its subschemas may be from any schema library. */
interface SchemaNode {
  readonly type?: string | readonly string[] | undefined;
  readonly properties?: Readonly<Record<string, unknown>> | undefined;
  readonly additionalProperties?: unknown;
  readonly items?: unknown;
  readonly anyOf?: readonly unknown[] | undefined;
  readonly oneOf?: readonly unknown[] | undefined;
}

/** The internal definition of a zod 3 or zod 4 schema. */
interface ZodDef {
  /** The kind in zod 4. In zod 3, whose kind is `typeName`, an array's item. */
  readonly type?: unknown;
  readonly typeName?: string;
  readonly shape?: SchemaNode['properties'] | (() => SchemaNode['properties']);
  readonly catchall?: Schema;
  readonly unknownKeys?: string;
  readonly element?: unknown;
  readonly options?: readonly unknown[];
  readonly innerType?: unknown;
  readonly out?: unknown;
  readonly effect?: { readonly type: string };
  readonly schema?: unknown;
}

interface Schema extends SchemaNode {
  readonly _zod?: { readonly def: ZodDef };
  readonly _def?: ZodDef;
  readonly '~standard'?: { readonly jsonSchema?: { output(options: { target: string }): SchemaNode } };
  readonly jsonSchema?: SchemaNode;
}

/** Keywords that can declare fields outside `properties` and `items`. */
const UNSUPPORTED_KEYWORD = /^(\$ref|\$dynamicRef|allOf|if|dependen.*|(pattern|unevaluated)Properties|prefixItems)$/;

/** Whether `schema` excludes the path `fields`. Returns `false` if that can't be determined. */
export function lacksField(schema: unknown, fields: readonly string[]): boolean {
  const [field, ...rest] = fields;
  const node = toSchemaNode(Object(schema));
  if (field === undefined || Object.keys(node).some((keyword) => UNSUPPORTED_KEYWORD.test(keyword))) return false;

  const { type, properties, additionalProperties, items, anyOf = [], oneOf = [] } = node;
  const branches = [...anyOf, ...oneOf];
  const declaredProperties = properties ?? {};
  if (!branches.every((branch) => lacksField(branch, fields))) return false;
  if (Object.hasOwn(declaredProperties, field)) return lacksField(declaredProperties[field], rest);
  if (branches.length) return true;

  const isIndex = /^(\d+|\*)$/.test(field);
  return [type ?? 'object'].flat().every((kind) => {
    if (kind === 'object') return !(additionalProperties ?? !Object.keys(declaredProperties).length);
    if (kind === 'array' && isIndex) return lacksField(items, rest);
    return field === '*' || !(['array', 'string'].includes(kind) && (isIndex || field === 'length'));
  });
}

/** The root node of the output type of `schema`. `{}` matches any value. */
function toSchemaNode(schema: Schema): SchemaNode {
  try {
    const def = getZodDef(schema);
    if (def) return convertZodDef(def);
    if (schema['~standard']) return schema['~standard'].jsonSchema?.output({ target: 'draft-07' }) ?? {};
    return schema.jsonSchema ?? schema;
  } catch {
    // It has no JSON Schema, or refers to a schema that is not defined yet.
    return {};
  }
}

const getZodDef = (schema: Schema): ZodDef | undefined => schema._zod?.def ?? schema._def;

const getZodKind = (def: ZodDef): string => def.typeName?.slice('Zod'.length).toLowerCase() ?? `${def.type}`;

/** Reads `def` directly: zod 3 and Zod Mini have no JSON Schema, and zod 4's conversion throws on a transform. */
function convertZodDef(def: ZodDef): SchemaNode {
  const kind = getZodKind(def);
  if (kind === 'object') {
    const catchallDef = def.catchall && getZodDef(def.catchall);
    return {
      properties: typeof def.shape === 'function' ? def.shape() : def.shape,
      additionalProperties: def.unknownKeys === 'passthrough' || (!!catchallDef && getZodKind(catchallDef) !== 'never'),
    };
  }
  if (kind === 'array') return { type: kind, items: def.element ?? def.type };
  if (['string', 'number', 'boolean', 'null', 'undefined'].includes(kind)) return { type: kind };
  const inner = def.effect?.type === 'refinement' ? def.schema : (def.innerType ?? def.out);
  return { anyOf: inner ? [inner] : def.options };
}

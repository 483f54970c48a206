import { createMCPClient } from '@ai-sdk/mcp';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { jsonSchema, zodSchema } from 'ai';
import { describe, expect, it } from 'vitest';
import { z as z4 } from 'zod';
import * as mini from 'zod/mini';
import { z as z3 } from 'zod-3';
import { lacksField } from '../../src/support/schema.js';

const findMissingPaths = (schema, ...paths) => paths.filter((path) => lacksField(schema, path.split('.')));

const createOrderSchema = (z) =>
  z.object({
    id: z.string(),
    to: z.object({ city: z.string() }).nullable().optional(),
    items: z.array(z.object({ sku: z.string() })).default([]),
    pay: z.union([z.object({ card: z.string() }), z.object({ iban: z.string() })]),
    extra: z.record(z.string(), z.any()),
  });
const order = z4.toJSONSchema(createOrderSchema(z4), { io: 'input' });
const createStandardSchema = (jsonSchema) => ({ '~standard': { version: 1, vendor: 'other', jsonSchema } });

const PRESENT = ['id', 'id.length', 'to.city', 'items.0.sku', 'items.length', 'pay.card', 'pay.iban', 'extra.a.b'];
const ABSENT = ['di', 'id.x', 'to.town', 'items.sku', 'items.0.id', 'pay.cash', 'constructor'];

it.each([
  ['zod 4', createOrderSchema(z4)],
  ['zod 3', createOrderSchema(z3)],
  ['JSON Schema', order],
  ['jsonSchema()', jsonSchema(order)],
  ['Standard JSON Schema', createStandardSchema(createOrderSchema(z4)['~standard'].jsonSchema)],
])('finds the fields that %s lacks, and no others', (_kind, schema) => {
  expect(findMissingPaths(schema, ...PRESENT, ...ABSENT)).toEqual(ABSENT);
});

it('reads Zod Mini', () => {
  expect(findMissingPaths(mini.object({ id: mini.string() }), 'id', 'di')).toEqual(['di']);
});

it("reads an MCP client's tool", async () => {
  const server = new McpServer({ name: 'shop', version: '1' });
  server.registerTool('refund', { inputSchema: createOrderSchema(z4).shape }, () => ({ content: [] }));
  const [transport, serverSide] = InMemoryTransport.createLinkedPair();
  await server.connect(serverSide);
  const client = await createMCPClient({ transport });
  const { refund } = await client.tools();
  await client.close();
  expect(findMissingPaths(refund.inputSchema, ...PRESENT, ...ABSENT)).toEqual(ABSENT);
});

describe.each([
  ['zod 4', z4],
  ['zod 3', z3],
])('%s', (_version, z) => {
  const base = z.object({ id: z.string() });
  const renamed = base.transform(({ id }) => ({ key: id }));

  it.each([
    ['a strict object', base.strict()],
    ["the SDK's wrapper", zodSchema(base)],
    ['a refined object', base.refine(() => true)],
    ['a preprocessed pipe', z.any().pipe(base)],
    ['an object with a transformed field', base.extend({ n: z.string().transform(Number) })],
    ['a tagged union', z.discriminatedUnion('t', [base.extend({ t: z.literal(1) }), z.object({ t: z.literal(2) })])],
  ])('resolves %s', (_kind, schema) => {
    expect(findMissingPaths(schema, 'id', 'key')).toEqual(['key']);
  });

  it.each([
    ['a loose object', base.passthrough()],
    ['a catchall', base.catchall(z.string())],
    ['a transform', renamed],
    ['a lazy schema', z.lazy(() => base.extend({ key: z.string() }))],
    ['an intersection', base.and(z.object({ key: z.string() }))],
    ['a union with an open branch', z.union([base, z.any()])],
  ])('leaves %s open', (_kind, schema) => {
    expect(findMissingPaths(schema, 'key')).toEqual([]);
  });
});

const closed = { type: 'object', properties: { id: {} } };
const keyed = { properties: { key: {} } };
const throwConversionError = () => {
  throw new Error('No JSON Schema.');
};

it.each([
  ['no schema', undefined],
  ['true', true],
  ['an object that lists nothing', { type: 'object', properties: {} }],
  ['additionalProperties: true', { ...closed, additionalProperties: true }],
  ['a schema for other properties', { ...closed, additionalProperties: {} }],
  ['patternProperties', { ...closed, patternProperties: { '^k': {} } }],
  ['$ref', { ...closed, $ref: '#/$defs/keyed', $defs: { keyed } }],
  ['allOf', { ...closed, allOf: [keyed] }],
  ['a branch beside properties', { ...closed, oneOf: [closed, keyed] }],
  ['a condition', { ...closed, if: closed, else: keyed }],
  ['a lazy schema', () => jsonSchema(closed)],
  ['an async schema', jsonSchema(Promise.resolve(closed))],
  ['a Standard Schema with no JSON Schema', createStandardSchema(undefined)],
  ['a Standard Schema that fails to convert', createStandardSchema({ output: throwConversionError })],
])('leaves %s open', (_kind, schema) => {
  expect(findMissingPaths(schema, 'key', 'key.deep')).toEqual([]);
});

it('treats an object that allows no properties as closed', () => {
  expect(findMissingPaths({ type: 'object', additionalProperties: false }, 'key')).toEqual(['key']);
});

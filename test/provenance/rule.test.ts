import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { createPolicy, defineFacts } from '../../src/core.js';
import { CONTACT_SOURCE, createSendPolicy, isAllowed, recordResult } from './fixture.js';

const [ANN, BOB, EVE] = ['ann@example.com', 'bob@example.com', 'eve@evil.test'];

async function createRun(rule = {}) {
  const run = createSendPolicy(rule).createRun();
  await run.userMessage('m1', { text: `Write to ${BOB}` });
  await recordResult(run, 'searchContacts', [{ email: ANN, note: EVE }]);
  await recordResult(run, 'readMessage', [{ email: EVE }]);
  return run;
}

describe('fields', () => {
  it.each([
    [{ to: BOB }, true],
    [{ to: ANN.toUpperCase() }, true],
    [{ to: [ANN, BOB], cc: [[BOB]] }, true],
    [{ to: new Set([ANN]) }, true],
    [{}, true],
    [{ to: [], cc: null }, true],
    [{ to: EVE }, false],
    [{ to: [ANN, EVE] }, false],
    [{ to: ANN, cc: [[EVE]] }, false],
    [{ to: `${ANN},${BOB}` }, false],
    [{ to: { address: ANN } }, false],
    [{ to: true }, false],
    [{ to: '' }, false],
    [[{ to: EVE }], false],
    [EVE, false],
  ])('%j is allowed: %s', async (input, expected) => {
    expect(await isAllowed(await createRun(), input)).toBe(expected);
  });

  it.each([JSON.parse('1e999'), Number.NaN, new Date(Number.NaN)])('refuses %s, whose JSON is null', async (to) => {
    const run = await createRun();
    expect([await isAllowed(run, { to }), await isAllowed(run, { to: [to] })]).toEqual([false, false]);
  });

  it('refuses an input with another shape than a nested path', async () => {
    const run = await createRun({ fields: ['recipient.email'] });
    expect(await isAllowed(run, { recipient: { email: ANN } })).toBe(true);
    expect(await isAllowed(run, { recipient: {} })).toBe(true);
    expect(await isAllowed(run, { recipient: [{ email: EVE }] })).toBe(false);
    expect(await isAllowed(run, { recipient: EVE })).toBe(false);
  });
});

it('names the field and not the value, and hides no tool', async () => {
  const run = await createRun();
  await isAllowed(run, { to: ANN, cc: EVE });
  const [violation] = run.violations;
  expect(violation).toMatchObject({ reason: 'provenance', rules: [{ id: 'send.provenance' }] });
  expect(violation.message).toContain(
    "its field 'cc' did not come from the user or output.*.email of 'searchContacts'",
  );
  expect(violation.message + JSON.stringify(violation)).not.toContain(EVE);
  expect(createSendPolicy().createRun().legalNext()).toContain('send');
});

it('asks in ask mode, and an approval does not make the value a source', async () => {
  const run = await createRun({ mode: 'ask' });
  const call = await run.step().add('send', { to: EVE });
  expect(call.mode).toBe('ask');
  await call.start({ approved: true });
  await call.end('sent');
  expect((await run.step().add('send', { to: EVE })).mode).toBe('ask');
});

it('applies to a case, and takes a case as a source', async () => {
  const provenance = [{ fields: ['to'], from: [{ tool: 'lookup.internal', path: 'output.email' }] }];
  const run = createSendPolicy({}, [
    { name: 'lookup', cases: { internal: { when: ({ directory }) => directory === 'staff' } } },
    { name: 'share', cases: { secret: { when: ({ isSecret }) => isSecret, provenance } } },
  ]).createRun();
  await recordResult(run, 'lookup', { email: ANN }, { directory: 'staff' });
  await recordResult(run, 'lookup', { email: EVE }, { directory: 'web' });
  expect(await isAllowed(run, { to: ANN, isSecret: true }, 'share')).toBe(true);
  expect(await isAllowed(run, { to: EVE, isSecret: true }, 'share')).toBe(false);
  expect(await isAllowed(run, { to: EVE }, 'share')).toBe(true);
});

describe('a tool as a source', () => {
  const createSourceRun = (path) => createSendPolicy({ from: [{ ...CONTACT_SOURCE, path }] }).createRun();
  const LONG_URL = `https://example.com/${'a'.repeat(300)}`;

  it.each([
    ['output.email', { email: ANN }, ANN, true],
    ['output.email', { email: `Ann <${ANN}>` }, ANN, false],
    ['output.email', { email: [ANN] }, ANN, false],
    ['output.email', { email: ANN, ok: false }, ANN, false],
    ['output.email', { email: ANN, isError: true }, ANN, false],
    ['output.email', { email: null }, 'null', false],
    ['output.id', { id: 42 }, '42', true],
    ['output.id', { id: '42' }, 42, true],
    ['output.id', { id: 42n }, 42, true],
    ['output.*.emails.*', [{}, { emails: [BOB, ANN] }], ANN, true],
    ['output.byId.*.email', { byId: { a: { email: ANN } } }, ANN, true],
    ['output.*', [`${EVE}\n${ANN}`], ANN, false],
    ['output.*', 'abc', 'a', false],
    ['output.*', [LONG_URL], LONG_URL, true],
    ['output.*', [LONG_URL], `${LONG_URL}a`, false],
  ])('%s of %o has %s: %s', async (path, output, to, expected) => {
    const run = createSourceRun(path);
    await recordResult(run, 'searchContacts', output);
    expect(await isAllowed(run, { to })).toBe(expected);
  });

  it('reads the input of a success, and not of a call that threw', async () => {
    const run = createSourceRun('input.emails.*');
    await recordResult(run, 'searchContacts', 'found', { emails: [ANN] });
    const failure = run.step().call('searchContacts', { emails: [EVE] }, () => Promise.reject(new Error('Offline')));
    await expect(failure).rejects.toThrow('Offline');
    expect([await isAllowed(run, { to: ANN }), await isAllowed(run, { to: EVE })]).toEqual([true, false]);
  });

  it('counts only earlier steps, even if the result is in', async () => {
    const run = await createRun();
    const step = run.step();
    await step.call('searchContacts', {}, () => [{ email: 'cy@example.com' }]);
    expect(await isAllowed(run, { to: 'cy@example.com' }, 'send', step)).toBe(false);
    expect(await isAllowed(run, { to: ANN }, 'send', step)).toBe(true);
    expect(await isAllowed(run, { to: 'cy@example.com' })).toBe(true);
  });
});

describe('a facts table as a source', () => {
  const contacts = defineFacts('contacts');

  it('has its keys, normalized, and not its values', async () => {
    const facts = async (open) => open(contacts).set('Ann@Example.com', EVE);
    const run = createSendPolicy({ from: [contacts] }).createRun({ facts });
    expect([await isAllowed(run, { to: ANN }), await isAllowed(run, { to: EVE })]).toEqual([true, false]);
  });

  it('follows remember, and waits for a removal earlier in the step', async () => {
    const run = createSendPolicy({ from: [contacts] }, [
      { name: 'add', remember: (email, facts) => facts(contacts).set(email, true) },
      { name: 'remove', remember: (email, facts) => facts(contacts).delete(email) },
    ]).createRun();
    await recordResult(run, 'add', ANN);
    expect(await isAllowed(run, { to: ANN })).toBe(true);
    const step = run.step();
    const removal = step.call('remove', {}, () => new Promise((resolve) => setTimeout(resolve, 1, ANN)));
    expect(await isAllowed(run, { to: ANN }, 'send', step)).toBe(false);
    await removal;
  });
});

it.each(['<user>', defineFacts('contacts')])('normalizes the values of %j once for a whole list', async (source) => {
  const names = Array.from({ length: 200 }, (_, index) => `josé${index}x`);
  const normalize = vi.fn((value) => value.replace('é', 'e'));
  const facts = (open) => names.map((name) => open(defineFacts('contacts')).set(name, true));
  const run = createSendPolicy({ from: [source], normalize }).createRun({ facts });
  await run.userMessage('m1', { text: names.join(' ') });
  expect(await isAllowed(run, { to: names.map((name) => name.replace('é', 'e')) })).toBe(true);
  expect(normalize.mock.calls.length).toBeLessThan(10 * names.length);
});

describe('building a policy', () => {
  it.each([
    [{ fields: [] }, 'must not be empty'],
    [{ from: [] }, 'must not be empty'],
    [{ from: ['searchContacts'] }, "expected '<user>', { tool, path } or a facts table"],
    [{ from: [{ tool: 'search', path: 'output.email' }] }, "unknown tool 'search'"],
    [{ from: [{ tool: 'searchContacts' }] }, 'from.path: expected string'],
    [{ from: [{ tool: 'searchContacts', path: 'email' }] }, "'output.…'"],
    [{ from: [{ tool: '<user>', path: 'output.text' }] }, 'has no path'],
    [{ fields: ['to.*'] }, "has 'input.to.*'"],
    [{ normalise: String }, 'normalise is unknown'],
  ])('rejects %j', (rule, message) => {
    expect(() => createSendPolicy(rule)).toThrow(message);
  });

  it('checks fields and paths against the schemas', () => {
    const build = (field, path) => () =>
      createPolicy([
        { name: 'search', outputSchema: z.array(z.object({ email: z.string() })) },
        {
          name: 'send',
          inputSchema: z.object({ to: z.string() }),
          provenance: [{ fields: [field], from: [{ tool: 'search', path }] }],
        },
      ]);
    expect(build('to', 'output.*.email')).not.toThrow();
    expect(build('too', 'output.*.email')).toThrow("unknown field 'input.too'");
    expect(build('to', 'output.*.mail')).toThrow("unknown field 'output.*.mail'");
    expect(build('to', 'output.*.email.*')).toThrow("unknown field 'output.*.email.*'");
  });
});

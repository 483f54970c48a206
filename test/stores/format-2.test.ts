import { describe, expect, it } from 'vitest';
import { memoryStore } from '../../src/testing.js';
import { createUserMessage } from '../support/sdk.js';
import MESSAGES from './fixtures/messages-v2.json' with { type: 'json' };
import POSTGRES_ROW from './fixtures/postgres-row-v2.json' with { type: 'json' };
import { callEach, createCall, defineFormat2Suite, serveRequest } from './format-2-suite.js';

const store = memoryStore();
const snapshot = JSON.parse(POSTGRES_ROW.snapshot);
defineFormat2Suite({ store, snapshot, putRow: (id) => store.save(id, snapshot, 0) });

describe('the notes that 0.2 wrote in chat messages', () => {
  const serve = (script) => serveRequest({}, script, [...MESSAGES.slice(0, -1), createUserMessage('again')]);

  it('show a success that the model output hid', async () => {
    expect(await serve(['e2e', 'unit'].map((suite) => createCall('deploy', { suite })))).toEqual(['requires', 'ran']);
  });

  it('show an error result that the model output hid, which is in doubt', async () => {
    const script = [
      ...callEach('ship', 'paid', 'declined'),
      createCall('charge', { orderId: 'declined', retry: true }),
    ];
    expect(await serve(script)).toEqual(['ran', 'requires', 'limit']);
  });

  it('show a failure that the model output hid, which unlocks nothing', async () => {
    expect(await serve(callEach('ship', 'rejected'))).toEqual(['requires']);
  });

  it('show that the model output hid facts, so no check is decided without them', async () => {
    expect(await serve(callEach('cancel', 'fresh'))).toEqual(['undecidable']);
  });
});

import { expect, it, vi } from 'vitest';
import { createPolicy } from '../../src/core.js';
import { memoryStore } from '../../src/testing.js';

it.each([
  ['one write for the same user message', () => 'message', 1],
  ['a write for each different user message', (index) => `message-${index}`, 10],
])('concurrent requests make %s', async (_title, getMessageId, expectedRevision) => {
  const policy = createPolicy([{ name: 'search' }], { warn: vi.fn() });
  const store = memoryStore();
  const runs = Array.from({ length: 10 }, () => policy.createRun({ id: 'chat', store }));
  await Promise.all(runs.map(({ ready }) => ready));
  await Promise.all(runs.map((run, index) => run.userMessage(getMessageId(index))));
  const { revision, snapshot } = await store.load('chat');
  expect(revision).toBe(expectedRevision);
  expect(snapshot.messageIds).toHaveLength(expectedRevision);
});

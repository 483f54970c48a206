import { describe } from 'vitest';
import { sqliteStore } from '../../src/sqlite.js';
import { memoryStore } from '../../src/testing.js';
import { recordStoreContract, runStoreContract } from './contract-suite.js';

describe.each([
  ['memoryStore', memoryStore()],
  ['sqliteStore', sqliteStore(':memory:')],
])('%s', (_, store) => {
  runStoreContract(() => store);
  recordStoreContract(() => store);
});

// The functions that generated policies use. An output's `status` selects what each does with it.

import { defineFacts } from '../../src/core.js';

export const STATUSES = ['failed', 'case failed', 'succeeded throws', 'nextWhen throws', 'remember throws'];

function throwIfSelected(name, { status }) {
  if (status === `${name} throws`) throw new Error(status);
}

export function succeeded(output) {
  throwIfSelected('succeeded', output);
  return output.status !== 'failed';
}

export const caseSucceeded = ({ status }) => status !== 'case failed';

export function nextWhen(output) {
  throwIfSelected('nextWhen', output);
  return output.next;
}

export const isRetryableError = (error) => error.isRetryable === true;

export const CASES = { one: ({ x }) => x === 1, paid: ({ amount }) => amount > 0.1 };

export const notes = defineFacts('notes');

/** Values for `remember`. */
export const FACT_WRITERS = {
  set(output, facts) {
    facts(notes).set('latest', output.x ?? null);
    throwIfSelected('remember', output);
  },
  // Its effect depends on the previous facts, and so on the order of calls.
  delete(_output, facts, { x }) {
    if (!facts(notes).delete(typeof x)) facts(notes).set(typeof x, true);
  },
  clear: (_output, facts) => facts(notes).clear(),
  getOrInsert: ({ x = null }, facts) => facts(notes).getOrInsert('first', x),
  getOrInsertComputed: ({ x = null }, facts) => facts(notes).getOrInsertComputed('first', () => x),
};

export function rememberContacts({ contacts }, facts) {
  for (const { address } of contacts) facts(notes).set(`${address}`, true);
}

const isAllowedEntry = ([key, value]) => value !== 1 || !['latest', 'first'].includes(key);

/** Values for `checks`, by the member of `Map` that each reads. */
export const FACT_READERS = {
  get: (_input, facts) => facts(notes).get('latest') !== 1 || 'The latest reading is 1.',
  has: ({ x }, facts) => !facts(notes).has(typeof x),
  // It throws if `y` is missing.
  size: ({ y }, facts) => y.valueOf() !== 'unused' && facts(notes).size < 2,
  keys: ({ x }, facts) => ![...facts(notes).keys()].includes(typeof x),
  values: (_input, facts) => ![...facts(notes).values()].includes(1),
  entries: (_input, facts) => facts(notes).entries().every(isAllowedEntry),
  [Symbol.iterator]: (_input, facts) => [...facts(notes)].every(isAllowedEntry),
  forEach(_input, facts) {
    const entries: any[] = [];
    facts(notes).forEach((value, key) => void entries.push([key, value]));
    return entries.every(isAllowedEntry);
  },
  getOrInsert: (_input, facts) => facts(notes).getOrInsert('latest', 0) !== 1,
  getOrInsertComputed: (_input, facts) => facts(notes).getOrInsertComputed('latest', () => 0) !== 1,
};

/** Values for the run option `facts`. */
export const SERVER_FACTS = {
  setLatestToOne: (facts) => void facts(notes).set('latest', 1),
  setLatestToTwo: (facts) => void facts(notes).set('latest', 2),
  addContact: (facts) => void facts(notes).set('Bob@example.com', true),
};

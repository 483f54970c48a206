// Snapshot format 1, which 0.1 wrote. Its calls have no known time or order.

import type { Mode } from '../rules/definition.js';
import type { Position } from '../rules/graph.js';
import type { Reason } from '../rules/rule.js';
import type { Values } from '../rules/values.js';
import { validateShape } from '../support/shape.js';
import type { Snapshot, StoredBucket } from './snapshot-format.js';

type Position1 = Omit<Position, 'step' | 'index'> & { readonly step: number };

interface Snapshot1 {
  readonly position: Position1;
  readonly clock: number;
  readonly turn: readonly number[];
  /** `calls` count toward limits, and `successes` also unlock. */
  readonly facts: readonly [key: string, calls: number, successes: number][];
  readonly open: readonly {
    readonly tool: string;
    readonly id?: string;
    readonly token: number;
    readonly at: number;
    readonly step: number;
    readonly position: Position1;
    readonly values?: Values;
    readonly refusal?: { readonly reason: Reason };
    readonly until?: number;
    readonly namesakes?: number;
  }[];
}

const POSITION = { at: 'number', step: 'number' };

/** The fields that the migration reads. The others are validated as format 2. */
const SNAPSHOT = {
  position: POSITION,
  turn: ['number'],
  facts: [['string', 'number', 'number']],
  open: [{ tool: 'string', token: 'number', step: 'number', position: POSITION, 'refusal?': { reason: 'string' } }],
};

const migratePosition = (position: Position1): Position => ({
  ...position,
  step: `${position.step || ''}`,
  index: position.at,
});

export function migrateFormat1(stored: object, mode: Mode, path: string): Snapshot {
  validateShape(stored, SNAPSHOT, path);
  const { position, facts, open, ...rest } = stored as Snapshot1;
  const buckets = facts.flatMap(([key, calls, successes]): StoredBucket[] => [
    [key, 'succeeded', successes, 0, 0, null],
    [key, 'doubt', calls - successes, 0, 0, null],
  ]);
  return {
    ...rest,
    version: 2,
    position: migratePosition(position),
    latest: '',
    undatedSince: Date.now(),
    tallies: buckets.filter(([, , total]) => total > 0),
    facts: [],
    open: open.map(({ refusal, namesakes, ...call }) => ({
      ...call,
      token: `${call.token}`,
      subjects: [call.tool],
      status: call.until === undefined ? 'waiting' : 'running',
      step: `${call.step}`,
      index: call.at,
      position: migratePosition(call.position),
      findings: refusal && [
        { key: '', id: `${call.tool}.${refusal.reason}`, reason: refusal.reason, mode, advice: '' },
      ],
      earlierResults: namesakes,
    })),
  };
}

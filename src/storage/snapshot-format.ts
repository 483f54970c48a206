// The JSON of a stored run. Its field names are a released format, and differ from those of `RunState`.

import type { CallRecord } from '../engine/state.js';
import type { CounterBucket } from '../rules/counter.js';
import type { Position } from '../rules/graph.js';
import type { CallFailure } from '../rules/rule.js';

export const FORMAT = 3;

/** A run's state as plain JSON. Of inputs and outputs it holds only what rules bind and `remember` keeps. */
export interface Snapshot {
  readonly version: number;
  /** In a store: random, and equal in every revision. It distinguishes a run from one that was deleted and created again. */
  readonly origin?: number | undefined;
  readonly position: Position;
  readonly clock: number;
  readonly latest: string;
  readonly turn: readonly (string | number)[];
  readonly messageIds?: readonly string[] | undefined;
  readonly noEffectIds?: readonly string[] | undefined;
  readonly writers?: readonly (readonly [writer: string, sequence: number])[] | undefined;
  readonly epoch?: string | undefined;
  readonly keysHash?: string | undefined;
  readonly isNew?: boolean | undefined;
  readonly undatedSince?: number | undefined;
  readonly tallies: readonly StoredBucket[];
  readonly facts: readonly (readonly [key: string, json: string])[];
  readonly slices?: readonly (readonly [key: string, slice: object])[] | undefined;
  readonly open: readonly OpenCall[];
}

export type StoredBucket = readonly [
  key: string,
  status: CounterBucket['status'],
  total: number,
  at: number,
  ended: number,
  time: number | null,
];

/** A call that has not ended or is in doubt, as a snapshot holds it. */
export interface OpenCall extends Omit<CallRecord, 'targets' | 'failures'> {
  readonly subjects: readonly string[];
  readonly findings?: readonly CallFailure[] | undefined;
}

const POSITION = {
  prev: 'string or null',
  'next?': ['string'],
  reopened: 'boolean',
  at: 'number',
  step: 'string',
  index: 'number',
};

/** The shape of formats 2 and 3. */
export const SNAPSHOT = {
  'origin?': 'number',
  position: POSITION,
  clock: 'number',
  latest: 'string',
  turn: ['string or number'],
  'messageIds?': ['string'],
  'noEffectIds?': ['string'],
  'writers?': [['string', 'number']],
  'isNew?': 'boolean',
  'undatedSince?': 'number',
  tallies: [['string', 'string', 'number', 'number', 'number', 'number or null']],
  facts: [['string', 'string']],
  'slices?': [['string', 'object']],
  open: [
    {
      token: 'string',
      tool: 'string',
      subjects: ['string'],
      status: 'string',
      step: 'string',
      index: 'number',
      position: POSITION,
      at: 'number',
      'values?': 'object',
      'findings?': [{ id: 'string', reason: 'string', mode: 'string', advice: 'string' }],
      'time?': 'number',
      'until?': 'number',
    },
  ],
};

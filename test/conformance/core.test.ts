import { describe, it } from 'vitest';
import { core } from './hosts/core.js';
import { createReopeningHost, eager, withApprovals } from './hosts/core-forms.js';
import { withLostReplies, withSlowCalls } from './hosts/overlapping-requests.js';
import { checkConformance } from './suite.js';

const withOperations = (host) => ({ ...host, features: { ...host.features, operations: true } });

describe('the core conforms', () => {
  it('in one live run', () => checkConformance(core, 120));
  it('in wide steps', () => checkConformance({ ...core, features: { ...core.features, width: 16 } }, 15));
  it('with resolve() and reset()', () => checkConformance(withOperations(core), 80));
  it('when calls start while the response streams', () => checkConformance(eager, 30));
  it('when calls outlast their turn', () => checkConformance(withSlowCalls, 80));
  it('when replies of the store are lost', () => checkConformance(withLostReplies, 16));

  describe.each(['state', 'store'] as const)('by %s', (from) => {
    it('when each step opens the run again', () => checkConformance(createReopeningHost(from), 35));
    it('with resolve() and reset()', () => checkConformance(withOperations(createReopeningHost(from)), 20));
    it('when a later request has the approvals', () => checkConformance(withApprovals(from), 35));
  });
});

import { describe } from 'vitest';
import { defineCapacitySuite } from './capacity-suite.js';
import type { SharedHost } from './client.js';
import { defineFailureSuite } from './failure-suite.js';
import { defineRaceSuite } from './race-suite.js';

/** What `once` and `per` guarantee with any store that has shared records. */
export function defineSharedSuite(host: SharedHost) {
  describe('shared rules', () => {
    defineCapacitySuite(host);
    defineFailureSuite(host);
    defineRaceSuite(host);
  });
}

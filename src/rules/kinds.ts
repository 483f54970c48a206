import { checks } from './checks.js';
import { limits, maxCalls } from './limits.js';
import { notAfter } from './not-after.js';
import { once } from './once.js';
import { order } from './order.js';
import { provenance } from './provenance.js';
import { required } from './required.js';
import { requires } from './requires.js';
import type { RuleKind } from './rule.js';
import { serial } from './serial.js';

/** Every kind of rule. */
export const KINDS: readonly RuleKind[] = [
  order,
  requires,
  notAfter,
  once,
  maxCalls,
  limits,
  provenance,
  checks,
  serial,
  required,
];

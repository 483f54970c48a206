import type { CheckedCall } from './check-events.js';

/** The annotations of a call in a list. It is empty for a success that began its step. */
export const describeCallNotes = ({ step, isRouted, status }: CheckedCall, previous: CheckedCall | undefined): string =>
  [step === previous?.step && 'same step', !isRouted && 'outside the router', status !== 'succeeded' && status]
    .filter(Boolean)
    .join(', ');

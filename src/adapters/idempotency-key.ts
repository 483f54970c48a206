import { throwError } from '../support/errors.js';

/**
 * Returns the idempotency key in the context that a host gives a tool's body. It throws if there is none, so that no
 * request is sent without it.
 *
 * @example
 * (input, context) => payments.refund(input, { idempotencyKey: getIdempotencyKey(context) })
 */
export const getIdempotencyKey = (context: object | undefined): string =>
  Object(context).idempotencyKey ??
  throwError('getIdempotencyKey: context.idempotencyKey is missing. Guard the tool, and give it `once` in the policy.');

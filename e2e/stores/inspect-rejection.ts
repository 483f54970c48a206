import { inspect } from 'node:util';

/** All that a logger could print of the error that `promise` rejects with. */
export const inspectRejection = (promise) =>
  promise.then(
    () => 'no error',
    (error) => inspect(error, { depth: null, showHidden: true }),
  );

import type { RunState } from '../../engine/state.js';
import { isFields, throwInputError, tryParseJson } from '../../history/input.js';
import type { CompiledPolicy } from '../../policy/compile.js';
import { fromSnapshot } from '../../storage/snapshot.js';
import type { Snapshot } from '../../storage/snapshot-format.js';

/** Opens a snapshot, or a row that has one under `snapshot`. Either may be JSON text inside the JSON. */
export function readRun(text: string, policy: CompiledPolicy): RunState {
  const stored = text.trim() ? tryParseJson(tryParseJson(text)) : null;
  if (stored === undefined) throwInputError('The run is not JSON. Use redis-cli HGET or psql -At, as in --help.');
  if (stored === null || (isFields(stored) && !Object.keys(stored).length)) {
    throwInputError('The input holds no run. Check its id, and the prefix of its key. It may also have expired.');
  }
  const snapshot = isFields(stored) && 'snapshot' in stored ? tryParseJson(stored.snapshot) : stored;
  if (!isFields(snapshot) || !('version' in snapshot))
    throwInputError('Expected a snapshot, or a row with a "snapshot" field.');
  return fromSnapshot(snapshot as unknown as Snapshot, policy);
}

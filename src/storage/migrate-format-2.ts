// Snapshot format 2, which 0.2 wrote. It has long values in full, a second kind of doubt, and failures without a rule key.

import type { CompiledPolicy } from '../policy/compile.js';
import { encodeValues } from '../replay/read-result.js';
import { encodeValue } from '../rules/values.js';
import { FORMAT, type OpenCall, type Snapshot } from './snapshot-format.js';

export function migrateFormat2(snapshot: Snapshot, { tools }: CompiledPolicy): Snapshot {
  const migrateCall = (call: OpenCall): OpenCall => ({
    ...call,
    status: (call.status as string) === 'threw' ? 'doubt' : call.status,
    values: call.values && encodeValues(call.values),
    findings: call.findings?.map((failure) => {
      const rules = tools.get(call.tool)?.rules.filter(({ id }) => id === failure.id);
      return { ...failure, key: (rules?.find(({ mode }) => mode === failure.mode) ?? rules?.[0])?.key ?? failure.id };
    }),
  });
  return {
    ...snapshot,
    version: FORMAT,
    tallies: snapshot.tallies.map(([key, ...bucket]) => [migrateKey(key), ...bucket]),
    open: snapshot.open.map(migrateCall),
  };
}

/** A counter key is a JSON array followed by comma-separated JSON values, each of which is encoded again here. */
function migrateKey(key: string): string {
  if (encodeValue(key) === key) return key;
  const parts: string[] = [];
  let [start, depth, isInString] = [0, 0, false];
  for (const { 0: token, index } of key.matchAll(/\\.|["[\]{},]|$/g)) {
    if (token === '"') isInString = !isInString;
    else if (isInString) continue;
    else if (token === '[' || token === '{') depth++;
    else if (token === ']' || token === '}') depth--;
    const isPrefixEnd = !start && !depth;
    if (!isPrefixEnd && (depth || (token && token !== ','))) continue;
    const text = key.slice(start, index);
    parts.push(isPrefixEnd ? text : encodeValue(text), token);
    start = index + 1;
  }
  return parts.join('');
}

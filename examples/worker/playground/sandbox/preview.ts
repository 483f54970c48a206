// Evaluates a call without recording it, for the mark on its button.
import { ToolRouteViolation } from '../../../../src/core.ts';
import type { Tool } from '../../../../src/rules/rule.ts';
import type { Store } from '../../../../src/stores/create-store.ts';
import { memoryStore } from '../../../../src/stores/memory.ts';
import type { ChatStatus } from '../protocol.ts';
import type { CallPreset } from '../session.ts';
import type { Program } from './load.ts';
import { parseInput } from './tool-call.ts';

type Preview = ChatStatus['previews'][number];

/** A copy-on-write view of the run `id` and the shared records in `base`. */
async function forkStore(base: Store, id: string): Promise<Store> {
  const fork = memoryStore();
  const stored = await base.load(id);
  if (stored) await fork.save(id, stored.snapshot, 0);
  const append: Store['records']['append'] = async (key, events) => {
    const [earlier, added] = await Promise.all([base.records.append(key, []), fork.records.append(key, events)]);
    const log = [...earlier.log, ...added.log];
    return { ...added, summary: earlier.summary, log, eventCount: earlier.eventCount + added.eventCount };
  };
  return { ...fork, records: { ...fork.records, append, async compact() {} } };
}

export async function previewCall(program: Program, store: Store, id: string, preset: CallPreset): Promise<Preview> {
  const { policy, tools, keys } = program;
  const { input, issues } = await parseInput(tools.get(preset.tool) as Tool, preset);
  if (issues) return { preset, mode: 'invalid' };
  const run = policy.createRun({ id, keys, store: await forkStore(store, id) });
  const call = await run.step().add(preset.tool, input);
  // A shared rule is evaluated when the call starts.
  const isBlocked = call.mode !== 'ask' && (await call.start().then(() => false, ToolRouteViolation.isInstance));
  return { preset, mode: isBlocked ? 'block' : (call.mode ?? 'legal') };
}

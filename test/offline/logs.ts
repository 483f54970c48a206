import { PassThrough, Readable } from 'node:stream';
import { readLogs } from '../../src/cli/logs/read-logs.js';
import { checkEvents } from '../../src/offline/check-events.js';

/** Checks records as the command does those of a file, with a router that this process has built. */
export async function checkLogs(router, records) {
  const stdin = Readable.from(records.map((record) => Buffer.from(`${JSON.stringify(record)}\n`)));
  const io = { stdin, stdout: new PassThrough().resume(), stderr: new PassThrough().resume() };
  const conversations: any[] = [];
  const { examples } = await readLogs(['-'], undefined, io, ({ events }, { id }) => {
    conversations.push({ id, ...checkEvents(router, events) });
  });
  const found = conversations.flatMap(({ violations }) => violations);
  return { conversations, found, problems: examples.map(({ message }) => message) };
}

import { serveChatRequest } from './serve.js';
import { runCommand } from './shared/app.js';

/** The child's side of processes.ts. Requests, replies and events travel over the IPC channel. */
export function serveParent(store) {
  const acknowledgements: (() => void)[] = [];
  process.on('disconnect', () => process.exit());
  process.on('message', async ({ requestId, request, eventId }: any) => {
    if (!request) return acknowledgements[eventId]();
    const notify = (event) =>
      new Promise<void>((resolve) => process.send?.({ requestId, event, eventId: acknowledgements.push(resolve) - 1 }));
    const handle = request.command ? runCommand : serveChatRequest;
    process.send?.({ requestId, reply: await handle(store, request, notify) });
  });
  process.send?.('ready');
}

// The script of the sandboxed frame. A Worker inherits the origin and the content security policy of its creator.
import type { Job } from '../protocol.ts';

let worker: Worker | undefined;

addEventListener('message', ({ data: { session, now, script }, ports, source }: MessageEvent<Job>) => {
  if (source !== parent) return;
  if (script || !session) worker?.terminate();
  if (script) {
    const url = URL.createObjectURL(new Blob([script], { type: 'text/javascript' }));
    worker = new Worker(url);
    URL.revokeObjectURL(url);
  }
  if (session) worker?.postMessage({ session, now }, [...ports]);
});

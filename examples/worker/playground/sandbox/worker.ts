// The Web Worker that runs the visitor's code. The page creates a new one whenever that code changes.
import type { Job, Reply, View } from '../protocol.ts';
import type { Session } from '../session.ts';
import { loadProgram, toCodeError } from './load.ts';
import { SessionRunner } from './session-runner.ts';

// An opaque origin is not a secure context, so it lacks `randomUUID`, which `memoryStore` calls for a unique id.
crypto.randomUUID ??= () => crypto.getRandomValues(new Uint32Array(5)).join('-') as ReturnType<Crypto['randomUUID']>;

let runner: SessionRunner | undefined;
let currentPort: MessagePort | undefined;
let queue = Promise.resolve();

/** Sets `Date.now()` to `time`, from which it advances. An action is thus evaluated at the time when it was taken. */
function setClock(time: number): void {
  const start = performance.now();
  Date.now = () => time + Math.floor(performance.now() - start);
}

/** Executes only the new actions, unless `history` has lost some that were executed. */
async function createView({ code, history, chatId }: Session, now: number, onProgress: () => void): Promise<View> {
  if (!runner?.isPrefixOf(history)) runner = new SessionRunner(await loadProgram(code));
  for (const item of history.slice(runner.results.length)) {
    setClock(item.time);
    await runner.execute(item);
    onProgress();
  }
  setClock(now);
  const { graph, lintFindings } = runner.program;
  return { graph, lintFindings, results: runner.results, ...(await runner.getStatus(chatId)) };
}

addEventListener('message', ({ data: { session, now }, ports }: MessageEvent<Required<Job>>) => {
  const port = ports[0] as MessagePort;
  let lastJson: string | undefined;

  async function sendReply(time: number): Promise<void> {
    const onProgress = (): void => port.postMessage(JSON.stringify({ isProgress: true } satisfies Reply));
    const reply: Reply = await createView(session, time, onProgress).then(
      (view) => ({ view }),
      (error) => ({ error: toCodeError(error) }),
    );
    const json = JSON.stringify(reply);
    if (json !== lastJson) port.postMessage(json);
    lastJson = json;
  }
  function enqueueReply(time: number): void {
    queue = queue.then(() => sendReply(time));
  }

  if (currentPort) currentPort.onmessage = null;
  currentPort = port;
  port.onmessage = ({ data }) => enqueueReply(data);
  enqueueReply(now);
});

import { type Job, Reply } from '../protocol.ts';
import type { Session } from '../session.ts';

/** build.ts bundles these from sandbox/. */
declare const FRAME_SCRIPT: string;
declare const WORKER_SCRIPT: string;

/** For loading the code, and for each action. */
const TIMEOUT_MS = 5000;
const TIMEOUT_MESSAGE = `The code was stopped after ${TIMEOUT_MS / 1000} seconds in one step. Is there an endless loop, or a promise that never settles?`;

/** How often the previews are evaluated again, since `withinMs` changes them with no action. */
const REFRESH_INTERVAL_MS = 1000;

/** It names no host, so nothing can be fetched. The page's own policy applies too, and allows only this one script. */
const CSP = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; worker-src blob:";

// Without `allow-same-origin` the frame has an opaque origin, with no storage and no access to the page.
const frame = document.createElement('iframe');
frame.sandbox.add('allow-scripts');
frame.hidden = true;
frame.srcdoc = `<meta http-equiv="content-security-policy" content="${CSP}"><script>${FRAME_SCRIPT}</script>`;
const frameLoaded = new Promise((resolve) => frame.addEventListener('load', resolve));
document.body.append(frame);

async function sendJob(job: Job, ...ports: MessagePort[]): Promise<void> {
  await frameLoaded;
  frame.contentWindow?.postMessage(job, '*', ports);
}

function parseReply(data: unknown): Reply {
  try {
    return Reply.parse(JSON.parse(data as string));
  } catch {
    return { error: { message: "The sandbox's reply could not be read. Does the code change a global?" } };
  }
}

/** The code that the Worker has loaded, if it is idle. Other code gets a new Worker, so that no global carries over. */
let idleCode: string | undefined;

/** Calls `onReply` with the view of `session`, and again when time changes it. Returns a function that unsubscribes. */
export function watchSession(
  session: Session,
  onReply: (reply: Exclude<Reply, { isProgress: true }>) => void,
): () => void {
  const { port1, port2 } = new MessageChannel();
  const startTimeout = (): number =>
    window.setTimeout(handleReply, TIMEOUT_MS, { error: { message: TIMEOUT_MESSAGE } });
  let timeout = startTimeout();
  const interval = setInterval(() => idleCode === undefined || port1.postMessage(Date.now()), REFRESH_INTERVAL_MS);
  port1.onmessage = ({ data }) => handleReply(parseReply(data));
  sendJob({ session, now: Date.now(), script: session.code === idleCode ? undefined : WORKER_SCRIPT }, port2);
  idleCode = undefined;

  function handleReply(reply: Reply): void {
    clearTimeout(timeout);
    if ('isProgress' in reply) {
      timeout = startTimeout();
      return;
    }
    idleCode = 'view' in reply ? session.code : undefined;
    if ('error' in reply) unsubscribe();
    onReply(reply);
  }
  function unsubscribe(): void {
    clearTimeout(timeout);
    clearInterval(interval);
    port1.onmessage = null;
    if (idleCode === undefined) sendJob({});
  }
  return unsubscribe;
}

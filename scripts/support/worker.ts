import { convertV4MiniflareOptions, Miniflare, type V4MiniflareOptions } from 'miniflare';

export interface RunningWorker {
  /** The origin, with no trailing slash. */
  readonly url: string;
  readonly miniflare: Miniflare;
  /** What the Worker has written to its console. */
  readonly logs: string[];
  /** POSTs `body` as JSON. */
  post(path: string, body: unknown): Promise<Response>;
  close(): Promise<void>;
}

export type WorkerOptions = Partial<Exclude<V4MiniflareOptions, { workers: unknown }>>;

/**
 * Starts a bundled Worker in workerd, on a free loopback port. `options` are miniflare's.
 *
 * @example
 * const worker = await startWorker(await bundle(entry), { compatibilityDate: '2026-12-01', bindings: { KEY: '1' } });
 */
export async function startWorker(script: string, options: WorkerOptions): Promise<RunningWorker> {
  const logs: string[] = [];
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      // Otherwise miniflare fetches `request.cf` from Cloudflare.
      cf: false,
      host: '127.0.0.1',
      port: 0,
      // As a list, so that miniflare leaves the script's imports to workerd.
      modules: [{ type: 'ESModule', path: 'worker.js', contents: script }],
      handleStructuredLogs: ({ message }) => logs.push(message),
      ...options,
    } as V4MiniflareOptions),
  );
  const close = (): Promise<void> => miniflare.dispose();
  const { origin: url } = await miniflare.ready.catch(async (error) => {
    await close().catch(() => {});
    throw error;
  });
  const post = (path: string, body: unknown): Promise<Response> =>
    fetch(url + path, { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) });
  return { url, miniflare, logs, post, close };
}

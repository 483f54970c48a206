// Lists and resolves the calls in doubt of all agents, for whoever is on call.
import { getAgentByName } from 'agents';
import { d1Store } from 'toolroute/cloudflare';
import { z } from 'zod';
import { router } from './router';

const Resolution = z.object({
  /** An item of the list. */
  call: z.looseObject({ runId: z.string().min(1), token: z.string() }),
  outcome: z.enum(['succeeded', 'failed']),
  /** What the payment provider returned, which a later duplicate's refusal describes. */
  output: z.object({ refundId: z.string() }).optional(),
});

export type Resolution = z.infer<typeof Resolution>;

/** Compares digests, since `timingSafeEqual` needs equal lengths. Without `adminToken`, no request is authorized. */
async function isAuthorized(request: Request, adminToken: string | undefined): Promise<boolean> {
  const digest = (text: string): Promise<ArrayBuffer> =>
    crypto.subtle.digest('SHA-256', new TextEncoder().encode(text));
  const actual = await digest(request.headers.get('authorization') ?? '');
  return !!adminToken && crypto.subtle.timingSafeEqual(actual, await digest(`Bearer ${adminToken}`));
}

export async function handleInDoubt(request: Request, env: Cloudflare.Env): Promise<Response> {
  if (!(await isAuthorized(request, env.ADMIN_TOKEN))) {
    return new Response('Expected `Authorization: Bearer <ADMIN_TOKEN>`.', { status: 401 });
  }
  try {
    return await (request.method === 'POST' ? resolveCall(request, env) : listCalls(request, env));
  } catch (error) {
    return new Response((error as Error).message, { status: 500 });
  }
}

async function listCalls(request: Request, env: Cloudflare.Env): Promise<Response> {
  const cursor = new URL(request.url).searchParams.get('cursor') ?? undefined;
  return Response.json(await router.listInDoubt({ store: d1Store(env.DB), cursor }));
}

async function resolveCall(request: Request, env: Cloudflare.Env): Promise<Response> {
  const { data: resolution, error } = Resolution.safeParse(await request.json().catch(() => undefined));
  if (error) return new Response(z.prettifyError(error), { status: 400 });
  // Only the agent can reach the storage that holds its run.
  const agent = await getAgentByName(env.SupportAgent, resolution.call.runId);
  await agent.resolveCall(resolution);
  return new Response(null, { status: 204 });
}

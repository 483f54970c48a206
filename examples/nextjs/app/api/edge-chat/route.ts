import { neon, neonConfig } from '@neondatabase/serverless';
import { postgresStore } from 'toolroute/postgres';
import { handleChat } from '../../../lib/chat';

export const runtime = 'edge';

// This runtime has no TCP and no SQLite. It must use the Node route's database, or each route would refund an order once.
export async function POST(request: Request): Promise<Response> {
  const { DATABASE_URL, NEON_FETCH_ENDPOINT } = process.env;
  if (!DATABASE_URL)
    return new Response('The edge route needs DATABASE_URL. Set it, or use /api/chat.', { status: 503 });
  if (NEON_FETCH_ENDPOINT) neonConfig.fetchEndpoint = NEON_FETCH_ENDPOINT;
  return handleChat(request, postgresStore(neon(DATABASE_URL)));
}

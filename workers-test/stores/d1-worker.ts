import { d1Store } from 'toolroute/cloudflare';

/** Calls the store's method that the path names, with the arguments in the body. */
export default {
  async fetch(request, env) {
    const { records, ...runs } = d1Store(env.DB);
    const method = { ...runs, ...records }[new URL(request.url).pathname.slice(1)];
    return Response.json({ value: await method(...(await request.json())) });
  },
};

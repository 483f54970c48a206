import { d1Store } from 'toolroute/cloudflare';
import { runCommand } from '../../test/stores/shared/app.js';

export default {
  async fetch(httpRequest, env) {
    const { requestId, request } = await httpRequest.json();
    const notify = (event) =>
      env.TEST.fetch('http://test/', { method: 'POST', body: JSON.stringify({ requestId, event }) });
    return Response.json(await runCommand(d1Store(env.DB), request, notify));
  },
};

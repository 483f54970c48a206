import { postgresStore } from 'toolroute/postgres';
import { redisStore } from 'toolroute/redis';
import { serveParent } from '../../test/stores/serve-parent.js';
import { CLUSTER_CLIENTS, POSTGRES_CLIENTS, REDIS_CLIENTS } from './clients.js';

const { name, urls } = JSON.parse(process.argv[2]);
const { client } = await { ...REDIS_CLIENTS, ...CLUSTER_CLIENTS, ...POSTGRES_CLIENTS }[name](urls);
const createStore = name in POSTGRES_CLIENTS ? postgresStore : redisStore;
serveParent(createStore(client));

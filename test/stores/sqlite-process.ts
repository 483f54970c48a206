import { sqliteStore } from 'toolroute/sqlite';
import { serveParent } from './serve-parent.js';

serveParent(sqliteStore(JSON.parse(process.argv[2])));

export { type SqliteStore, sqliteStore } from './stores/sqlite.js';

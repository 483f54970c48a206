declare namespace Cloudflare {
  interface Env {
    SupportAgent: DurableObjectNamespace<import('./index').SupportAgent>;
    DB: D1Database;
    /** The bearer token of /admin/in-doubt. Without it, that route refuses every request. */
    ADMIN_TOKEN?: string;
    OPENAI_API_KEY: string;
    /** For any other server that implements OpenAI's chat completions API. */
    OPENAI_BASE_URL?: string;
    /** The full URL of an OTLP/HTTP collector's `/v1/traces`. */
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT?: string;
  }
}

/**
 * The three modes of binding a router to an SDK feature. Each calls `sendRequest` with the SDK's settings, given the router and
 * the settings that guide() takes.
 */
export const bindingModes = {
  'guide()': (router, settings, sendRequest) => sendRequest(router.guide(settings)),
  'a scope': (router, settings, sendRequest) => router.run(() => sendWithBareTools(router, settings, sendRequest)),
  'bare router.tools': sendWithBareTools,
};

function sendWithBareTools(router, { tools, hide, maxViolations, ...settings }, sendRequest) {
  return sendRequest({ ...settings, tools: { ...router.tools, ...tools } });
}

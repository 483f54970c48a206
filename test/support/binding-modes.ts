/** Each mode of passing a router's tools to the SDK. `sendRequest` is given the settings, and makes the request. */
export const bindingModes = {
  'no scope': (router, sendRequest) => sendRequest({ tools: router.tools }),
  'router.run': (router, sendRequest) => router.run(() => sendRequest({ tools: router.tools })),
  createRun: (router, sendRequest) => sendRequest({ tools: router.createRun().tools }),
  'guide()': (router, sendRequest) => sendRequest(router.guide()),
};

/** Each mode of persisting a chat between requests. It returns a function for the tools of the next request. */
export const persistenceModes = {
  'history alone': (router) => () => router.tools,
  'a run for each request': (router) => () => router.createRun().tools,
  'one live run':
    (router, run = router.createRun()) =>
    () =>
      run.tools,
};

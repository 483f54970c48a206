/** A store whose every operation is `intercept(name, args, execute)`. */
export function interceptStore(store, intercept) {
  const wrapMethods = (target, ...names: string[]) =>
    Object.fromEntries(names.map((name) => [name, (...args) => intercept(name, args, () => target[name](...args))]));
  return {
    ...store,
    ...wrapMethods(store, 'load', 'save', 'delete'),
    records: wrapMethods(store.records, 'append', 'compact', 'listOpen'),
  };
}

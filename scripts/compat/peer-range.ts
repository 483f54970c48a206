import manifest from '../../package.json' with { type: 'json' };

/** The lowest version of each major that the package's peer range admits for `ai`. */
export const LOWER_BOUNDS: string[] = manifest.peerDependencies.ai.split('||').map((part) => {
  const version = part.trim().match(/^\^(\d+\.\d+\.\d+)$/)?.[1];
  if (!version) throw new Error(`Expected each part of the peer range of ai to look like ^1.2.3, not '${part}'.`);
  return version;
});

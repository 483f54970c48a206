import { afterAll, describe, it } from 'vitest';
import { DEFAULT_FEATURES } from '../conformance/host.js';
import { generateScenarios } from '../conformance/scenarios.js';
import { checkConformance, forAll, runScenario } from '../conformance/suite.js';
import {
  createAgentHost,
  createLoopHost,
  createServerHost,
  httpHost,
  type Persistence,
  proxyHost,
} from './conformance-hosts.js';
import { LOOPS } from './loops.js';
import { startProviders } from './providers.js';
import { MCP } from './servers.js';

const RUNS = 15;

const providers = await startProviders();
afterAll(providers.close);

describe.each<Persistence>(['a run', 'a store', 'the messages'])('with its state in %s', (persistence) => {
  it.each(Object.keys(LOOPS))('%s conforms', (name) =>
    checkConformance(createLoopHost(name, persistence, providers), RUNS),
  );
  it('LangChain conforms', () => checkConformance(createAgentHost(persistence, false), RUNS));
  it('LangChain conforms with approvals', () => checkConformance(createAgentHost(persistence, true), RUNS));
});

describe.each(Object.keys(MCP))('MCP %s', (version) => {
  describe.each<Persistence>(['a run', 'a store'])('with its state in %s', (persistence) => {
    it('conforms', () => checkConformance(createServerHost(version, persistence, false), RUNS));
    it('conforms with approvals', () => checkConformance(createServerHost(version, persistence, true), RUNS));
  });
});

it('MCP server 2 conforms over HTTP', () => checkConformance(httpHost, RUNS));

// A server sends a throw as `isError`, so the proxy never sees one.
it('toolroute mcp conforms where no tool throws', () => {
  const features = { ...DEFAULT_FEATURES, ...proxyHost.features };
  const throws = ({ steps }) => steps.some(({ calls }) => calls.some(({ error }) => error));
  const nonThrowing = generateScenarios(features).filter(({ turns }) => !turns.some(throws));
  return forAll(nonThrowing, async (scenario) => void (await runScenario(proxyHost, features, scenario)), RUNS);
});

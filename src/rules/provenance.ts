import { throwError } from '../support/errors.js';
import { fastHash, sha256 } from '../support/hash.js';
import { invokeSync } from '../support/invoke-sync.js';
import { MAX_DEPTH } from '../support/json.js';
import { validateExactShape } from '../support/shape.js';
import { waitsForFacts } from './checks.js';
import { getTarget, registerPath } from './conditions.js';
import type { Provenance, ProvenanceSource } from './definition.js';
import {
  type HistoryView,
  type MissingData,
  RULE_OPTIONS,
  type RuleBuildContext,
  type RuleKind,
  USER,
} from './rule.js';
import { splitWords, type UserText } from './text-spans.js';
import { encodeValue, isOutputPath, splitElements } from './values.js';

/** How many values a run stores for one source. Past that, the oldest are evicted. */
export const MAX_SOURCE_VALUES = 2000;

/** How many of the latest words are read for a slice, and how many phrases a custom `normalize` is applied to. */
const MAX_SPANS = 20_000;
const MAX_PHRASE_WORDS = 8;

/** What a custom `normalize` returns for these detects a change in the functions that it calls. */
const PROBES = [' Ab.c+D_É-01@Ex.COM ', 'HTTPS://www.Ex.com:443/A/../b/?c=1#d', '+1 (020) 555-0100', '#0012.50'];

/** What a run stores for one source. The lists are oldest first. */
interface SourceSlice {
  readonly hashes?: readonly string[];
  /** The user messages that have been read, so that one that is sent again is not split again. */
  readonly messages?: readonly string[];
  /** Whether there was a success whose value is unknown. */
  readonly isPartial?: boolean;
}

/** `undefined` for a value that equals nothing. */
type Normalizer = (value: unknown) => string | undefined;

interface Comparison {
  readonly normalize: Normalizer;
  /** Identifies a custom `normalize` in the key of a slice. Empty for the default. */
  readonly version: string;
}

type Matcher = (value: string, normalized: string) => boolean;

interface Source {
  readonly text: string;
  /** The matcher lasts for one evaluation, so that a source is indexed once for all the values. */
  createMatcher(history: HistoryView): Matcher;
  getMissingData(history: HistoryView): MissingData | undefined;
}

export const provenance: RuleKind = {
  fields: { 'provenance?': ['object'] },
  inCases: true,

  build(context) {
    const location = `${context.path}, provenance`;
    for (const [index, options] of (context.definition.provenance ?? []).entries()) {
      const shape = { fields: ['string'], from: ['string or object'], 'normalize?': 'function', ...RULE_OPTIONS };
      validateExactShape(options, shape, location);
      const { fields, from } = options;
      if (!fields.length || !from.length) throwError(`${location}: \`fields\` and \`from\` must not be empty.`);
      for (const field of fields) registerPath(context.target, `input.${field}`, location);

      const normalize = createNormalizer(options);
      // A hash is valid only for the `normalize` that made it. Closures can differ, so two rules never share a custom one.
      const version = options.normalize
        ? fastHash(JSON.stringify([context.target.name, index, `${options.normalize}`, PROBES.map(normalize)]))
        : '';
      const sources = from.map((source) => compileSource(context, source, { normalize, version }));
      const origin = sources.map(({ text }) => text).join(' or ');
      const hasTable = from.some((source) => typeof source === 'object' && !('tool' in source));

      context.addRule('provenance', options, {
        text: `${fields.join(' and ')} must come from ${origin}`,
        readsValues: true,
        evaluate({ values }, history) {
          const matchers = sources.map((source) => source.createMatcher(history));
          const isAllowed = (value: unknown): boolean => {
            const normalized = normalize(value);
            return !!normalized && matchers.some((matches) => matches(`${value}`, normalized));
          };
          const field = values && fields.find((name) => !readField(history.input, name).every(isAllowed));
          if (!field) return undefined;
          return {
            reason: 'provenance',
            advice: `its field '${field}' did not come from ${origin}`,
            remedy: 'use a value from there, exactly as it was given',
            lacks: sources.map((source) => source.getMissingData(history)).find(Boolean),
          };
        },
        ...(hasTable && { waitsFor: waitsForFacts(context) }),
      });
    }
  },
};

const toAsciiLowerCase = (text: string): string => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());

/** `normalize` is given every word of a message, so an error or an empty result only means that the word is no value. */
const createNormalizer =
  ({ normalize = toAsciiLowerCase }: Provenance): Normalizer =>
  (value) => {
    try {
      const normalized = ['string', 'number', 'bigint'].includes(typeof value) && invokeSync(normalize, `${value}`);
      return (typeof normalized === 'string' && normalized) || undefined;
    } catch {
      return undefined;
    }
  };

/** The value at `field`, or its elements. Where `input` has another shape than the path, that is a value with no source. */
function readField(input: unknown, field: string): unknown[] {
  let value = input;
  for (const segment of field.split('.')) {
    if (value == null) return [];
    if (typeof value !== 'object' || (Array.isArray(value) && !/^\d+$/.test(segment))) return [{}];
    value = (value as Record<string, unknown>)[segment];
  }
  return listElements(value, 0);
}

function listElements(source: unknown, depth: number): unknown[] {
  if (source == null) return [];
  const value = (typeof (source as Date).toJSON === 'function' && (source as Date).toJSON()) || source;
  if (typeof value !== 'object' || !(Symbol.iterator in value) || depth === MAX_DEPTH) return [value];
  return [...(value as Iterable<unknown>)].flatMap((element) => listElements(element, depth + 1));
}

/** JSON keeps lone surrogates distinct, which UTF-8 does not. */
const hashValue = (...parts: string[]): string => sha256(JSON.stringify(parts)).slice(0, 32);

const hashNormalized = (normalized: string | undefined): string[] => (normalized ? [hashValue(normalized)] : []);

const getSlice = (history: HistoryView, key: string): SourceSlice => history.getSlice(key) ?? {};

const isStored = (history: HistoryView, key: string, ...parts: string[]): boolean =>
  !!getSlice(history, key).hashes?.includes(hashValue(...parts));

/** `stored` with `added` as its newest. */
const appendBounded = (stored: readonly string[] = [], added: readonly string[]): string[] =>
  [...new Set(stored).difference(new Set(added)), ...new Set(added)].slice(-MAX_SOURCE_VALUES);

/** The latest spans of `texts`, newest first. */
const listSpans = (texts: readonly UserText[], wordCount: number): IteratorObject<string> =>
  texts
    .toReversed()
    .values()
    .flatMap((text) => text.listSpans(wordCount))
    .take(MAX_SPANS);

function compileSource(context: RuleBuildContext, source: ProvenanceSource, comparison: Comparison): Source {
  if (source === USER) return compileUserSource(context, comparison);
  if (typeof source === 'object' && 'tool' in source) return compileToolSource(context, source, comparison);
  if (typeof source.name !== 'string') {
    throwError(`${context.path}, provenance.from: expected '${USER}', { tool, path } or a facts table.`);
  }
  return {
    text: `the table '${source.name}'`,
    createMatcher({ facts }) {
      let keys: Set<string | undefined> | undefined;
      return (value, normalized) => {
        if (facts(source).has(value)) return true;
        keys ??= new Set(facts(source).keys().map(comparison.normalize));
        return keys.has(normalized);
      };
    },
    getMissingData: (history) => history.getMissingData(source.name),
  };
}

function compileUserSource(context: RuleBuildContext, { normalize, version }: Comparison): Source {
  const key = JSON.stringify([USER, '', version]);
  const { reducers } = getTarget(context, USER, 'provenance');
  reducers.set(key, ({ hashes, messages }: SourceSlice = {}, { texts = [] }): SourceSlice => {
    const known = new Set(messages);
    const latest = texts.slice(-MAX_SOURCE_VALUES);
    const ids = latest.map(({ text }) => fastHash(text));
    // The user may repeat a message whose values were evicted.
    const unread = latest.filter((_text, index) => index === ids.length - 1 || !known.has(ids[index] as string));
    const words = new Set<string>();
    for (const word of listSpans(unread, 1)) if (words.add(word).size === MAX_SOURCE_VALUES) break;
    const added = [...words].reverse().flatMap((word) => hashNormalized(normalize(word)));
    return { hashes: appendBounded(hashes, added), messages: appendBounded(messages, ids) };
  });
  return {
    text: 'the user',
    createMatcher(history) {
      const texts = [...history.userTexts.values()];
      const spansByWordCount = new Map<number, Set<string | undefined>>();
      const getSpans = (wordCount: number): Set<string | undefined> =>
        spansByWordCount.getOrInsertComputed(wordCount, () => new Set(listSpans(texts, wordCount).map(normalize)));
      return (value, normalized) => {
        if (isStored(history, key, normalized)) return true;
        if (texts.some((text) => text.findSpans(value).some((span) => normalize(span) === normalized))) return true;
        // A custom `normalize` may equate values that differ in more than case. It gets no span with more words than
        // `value`, since one that removes spaces would make `tobob@example.com` of `to bob@example.com`.
        const wordCounts = version ? [1, Math.min(splitWords(value).length || 1, MAX_PHRASE_WORDS)] : [];
        return wordCounts.some((wordCount) => getSpans(wordCount).has(normalized));
      };
    },
    getMissingData: ({ lacksText }) => (lacksText ? 'text' : undefined),
  };
}

function compileToolSource(
  context: RuleBuildContext,
  source: Extract<ProvenanceSource, { tool: string }>,
  { normalize, version }: Comparison,
): Source {
  const location = `${context.path}, provenance.from`;
  validateExactShape(source, { tool: 'string', path: 'string' }, location);
  const { tool, path } = source;
  if (tool === USER) throwError(`${location}: '${USER}' has no path.`);
  const target = getTarget(context, tool, 'provenance');
  registerPath(target, path, location, true);

  const key = JSON.stringify([tool, path, version]);
  target.reducers.set(key, (slice: SourceSlice = {}, { input, output }): SourceSlice => {
    const values = isOutputPath(path) ? output : input;
    if (!values) return { ...slice, isPartial: true };
    // A long value is already a hash, and so matches only exactly.
    const hashElement = (json: string): string[] =>
      json.startsWith('#') ? [hashValue('', json)] : hashNormalized(normalize(JSON.parse(json || 'null')));
    const added = [...new Set(splitElements(values[path]))].slice(-MAX_SOURCE_VALUES).flatMap(hashElement);
    return { ...slice, hashes: appendBounded(slice.hashes, added) };
  });
  return {
    text: `${path} of '${tool}'`,
    createMatcher: (history) => (value, normalized) =>
      isStored(history, key, normalized) || isStored(history, key, '', encodeValue(JSON.stringify(value))),
    getMissingData: (history) => (getSlice(history, key).isPartial ? 'results' : undefined),
  };
}

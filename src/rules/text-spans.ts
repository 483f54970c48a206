// Finds where a whole value may start and end in a user's text. Where that is ambiguous, it may not.

const { raw } = String;

/** The visible letters of scripts that put no space around a value. */
const UNSPACED =
  /[[\p{sc=Hani}\p{sc=Hira}\p{sc=Kana}ー\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}\p{sc=Tibt}]--[\p{Nd}\p{P}\p{DI}]]/v
    .source;

/** Separates two words, except in a URL or a path. */
const DELIMITER = raw`[,;\(\)\[\]\{\}]`;
const DIGIT = raw`\p{Nd}`;
const SPACE = raw`[ \xa0\u2009\u202f]`;
/** The start of an IBAN's group of four characters, which must have a digit. */
const IBAN_GROUP = raw`${SPACE}(?=[a-zA-Z]{0,3}\d)`;

const WORD_PART = [
  // GB29 NWBK 6016 1331 9268 19
  raw`\b[a-zA-Z]{2}\d\d(?:${SPACE}[a-zA-Z]{4})?(?:${IBAN_GROUP}\w{4}\b){2,7}(?:${IBAN_GROUP}\w{1,3}\b)?`,
  // The country code and the area code of +33 1 23 and of +1 (415) 555.
  raw`\+\d{1,3}${SPACE}(?=\d)|(?:\+\d{1,3}${SPACE}?)?\(\d{1,5}\)${SPACE}?(?=\d{3})`,
  // Any character that separates no words.
  raw`[^\p{White_Space}<>"\x60“”„«»…—،؛、。，；：！？（）〈-】${DELIMITER}${UNSPACED}]`,
  // The separators of 1,000 and 100万, and of 1 000 and 3782 822463 10005.
  raw`(?<=${DIGIT})(?:,(?=${DIGIT})|[十百千万萬亿億천만억])|(?<=[０-９])，(?=[０-９])`,
  raw`(?<=(?<!${DIGIT})(?:${DIGIT}{1,5}|\d{4} \d{6}))${SPACE}(?=${DIGIT}{2,}(?![\w@:]))`,
  // Unspaced letters inside an address or a path.
  raw`(?<=[@\/=_\-]|(?:\w|[@\/]\S{1,63})\.)${UNSPACED}+|${UNSPACED}+(?=[@\/]|\.[a-zA-Z])`,
].join('|');

/** Its group is a run of unspaced letters, in which a value may start or end almost anywhere. */
const WORD = new RegExp(raw`(?:[\/?](?:${WORD_PART}|(?!\]\()${DELIMITER})*|${WORD_PART})+|(${UNSPACED}+)`, 'gv');

/** A letter and its combining mark, or two Chinese numerals. */
const INSEPARABLE_PAIR = /.\p{M}|[〇零一二两三四五六七八九十百千万萬亿億]{2}/u;

/** A label such as `to:`, and punctuation that is not the start of a path, an address or a number. */
const PREFIX = /^(\p{L}+:(?=\w+:\/\/|[^:\/\\][^:]*$))?[[\p{P}\p{S}\p{DI}]--[.\/\\~_+\-−–%&=]]{0,4}/v;
const SUFFIX = /(?:['’]s)?[[\p{P}\p{S}\p{DI}]--_]{0,6}$/v;
/** A path up to its last `*` or `..` segment, which is no punctuation. A leading `*` is Markdown. */
const PATH_PATTERN = /^[^*].*\/(?:\*+|\.\.)/;

const MAX_VALUE_LENGTH = 4096;

/** The indexes at which a value may start and end in a word, outermost first. */
type Boundaries = Record<'starts' | 'ends', number[]>;

function getBoundaries({ 0: word, index }: RegExpExecArray): Boundaries {
  const [starts, ends] = [[index], [index + word.length]];
  if (/[\p{L}\p{N}]/u.test(word)) {
    const [prefix, label = ''] = PREFIX.exec(word) as RegExpExecArray;
    const suffixOffset = Math.max(word.search(SUFFIX), PATH_PATTERN.exec(word)?.[0].length ?? 0);
    for (let offset = label.length || 1; offset <= prefix.length; offset++) starts.push(index + offset);
    for (let offset = word.length - 1; offset >= suffixOffset; offset--) ends.push(index + offset);
  }
  return { starts, ends };
}

export const splitWords = (text: string): RegExpExecArray[] => [...text.matchAll(WORD)];

/** It keeps every index: `İ` is the only letter whose lower case is longer. */
const foldCase = (text: string): string => text.replaceAll('İ', 'i').toLowerCase();

/** A user's message, which is split into words when that is first needed. */
export class UserText {
  readonly text: string;
  #words: RegExpExecArray[] | undefined;
  #foldedText: string | undefined;
  readonly #boundaries = new Map<RegExpExecArray, Boundaries>();

  constructor(text: string) {
    this.text = text;
  }

  /** The whole values of `wordCount` words, last first. */
  *listSpans(wordCount: number): Generator<string> {
    const words = this.#getWords();
    for (let index = words.length - wordCount; index >= 0; index--) {
      const { starts } = this.#getBoundaries(words[index] as RegExpExecArray);
      for (const end of this.#getBoundaries(words[index + wordCount - 1] as RegExpExecArray).ends) {
        for (const start of starts) if (end - start <= MAX_VALUE_LENGTH) yield this.text.slice(start, end);
      }
    }
  }

  /** The whole values that equal `value` apart from case. */
  *findSpans(value: string): Generator<string> {
    if (!value.trim() || value.length > MAX_VALUE_LENGTH) return;
    this.#foldedText ??= foldCase(this.text);
    const [text, needle] = [this.#foldedText, foldCase(value)];
    let wordIndex = 0;
    const isBoundary = (index: number, side: keyof Boundaries): boolean => {
      const words = this.#getWords();
      while ((words[wordIndex + 1]?.index ?? index) < index) wordIndex++;
      const word = words[wordIndex];
      if (!word || index <= word.index || index >= word.index + word[0].length) return true;
      if (word[1]) return !INSEPARABLE_PAIR.test(text.slice(index - 1, index + 1));
      return this.#getBoundaries(word)[side].includes(index);
    };
    for (let start = text.indexOf(needle); start >= 0; start = text.indexOf(needle, start + needle.length)) {
      const end = start + needle.length;
      if (isBoundary(start, 'starts') && isBoundary(end, 'ends')) yield this.text.slice(start, end);
    }
  }

  #getWords(): RegExpExecArray[] {
    this.#words ??= splitWords(this.text);
    return this.#words;
  }

  #getBoundaries(word: RegExpExecArray): Boundaries {
    return this.#boundaries.getOrInsertComputed(word, getBoundaries);
  }
}

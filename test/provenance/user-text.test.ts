import { describe, expect, it } from 'vitest';
import { createSendPolicy, isAllowed, reloadRun } from './fixture.js';

/** Each is a message, a value, and whether the value is one word. */
const MATCHES = [
  ['bob@example.com', 'bob@example.com', true],
  ['Write to Bob@Example.com.', 'bob@EXAMPLE.com', true],
  ['\ufeffbob@example.com\r\n\r\n', 'bob@example.com', true],
  ['Bob <bob@example.com>, please', 'bob@example.com', true],
  ['("bob@example.com")!', 'bob@example.com', true],
  ["'bob@example.com'", 'bob@example.com', true],
  ['‘bob@example.com’?', 'bob@example.com', true],
  ['**bob@example.com**', 'bob@example.com', true],
  ['`bob@example.com`', 'bob@example.com', true],
  ["bob@example.com's inbox", 'bob@example.com', true],
  ['to:bob@example.com', 'bob@example.com', true],
  ['[Bob](mailto:bob@example.com)', 'bob@example.com', true],
  ['{"to":"bob@example.com"}', 'bob@example.com', true],
  ['ann@example.com,bob@example.com;cy@example.com', 'bob@example.com', true],
  ['my friend—bob@example.com—asked', 'bob@example.com', true],
  ['bob@example.com👍', 'bob@example.com', true],
  ["o'brien@example.com", "o'brien@example.com", true],
  ['see https://example.com/a?b=1,2#c.', 'https://example.com/a?b=1,2#c', true],
  ['(see https://example.com/a_(b))', 'https://example.com/a_(b)', true],
  ['[https://example.com/a](https://example.com/b)', 'https://example.com/b', true],
  ['order #W123, please', '#W123', true],
  ['order #W123, please', 'W123', true],
  ['pay $1,250.50.', '1,250.50', true],
  ['account 12345678.', 12345678, true],
  ['items 1234567890 9876543210', '9876543210', true],
  ['call +14155550100', '+14155550100', true],
  ['card 4111 1111 1111 1111', '4111 1111 1111 1111', true],
  ['delete ../build/out.txt', '../build/out.txt', true],
  ['请把报告发给bob@example.com谢谢', 'bob@example.com', true],
  ['邮箱：bob@example.com。', 'bob@example.com', true],
  ['メールをbob@example.comに送って', 'bob@example.com', true],
  ['ส่งถึงbob@example.comด้วย', 'bob@example.com', true],
  ['bob@example.com에게 보내줘', 'bob@example.com', true],
  ['转账到12345678账户', '12345678', true],
  ['发给 张三@例子.中国 吧', '张三@例子.中国', true],
  ['call (415) 555-0100', '(415) 555-0100', true],
  ['call +1 (415) 555-0100.', '+1 (415) 555-0100', true],
  ['call +33 1 23 45 67 89 now', '+33 1 23 45 67 89', true],
  ['pay BE68 5390 0754 7034 from savings', 'BE68 5390 0754 7034', true],
  ['pay FR14 2004 1010 0505 0001 3M02 606.', 'FR14 2004 1010 0505 0001 3M02 606', true],
  ['flight UA12 from 1030', 'UA12', true],
  ['orders 123456 654321', '654321', true],
  ['call \u202a+14155550100\u202c', '+14155550100', true],
  ['\u200ebob@example.com\u200f.', 'bob@example.com', true],
  ['Empfänger:bob@example.com', 'bob@example.com', true],
  ['ann@example.com،bob@example.com', 'bob@example.com', true],
  ['**https://example.com/**', 'https://example.com/', true],
  ['delete build/*.', 'build/*', true],
  ['请把报告发给张三吧', '张三', false],
  ['转账一万五千元', '一万五千', false],
  ['pay Acme Holdings (UK) Ltd. today', 'acme holdings (uk) ltd', false],
  ['İİİ then Jane Doe', 'Jane Doe', false],
];

const MISMATCHES = [
  ['jimbob@example.com', 'bob@example.com'],
  ['jim.bob@example.com', 'bob@example.com'],
  ['jim+bob@example.com', 'bob@example.com'],
  ['jim-bob@example.com', 'bob@example.com'],
  ['_bob@example.com', 'bob@example.com'],
  ["o'brien@example.com", 'brien@example.com'],
  ['josébob@example.com', 'bob@example.com'],
  ['bob@example.com', 'bob@example.co'],
  ['bob@example.com', 'example.com'],
  ['bob@example.com', 'bob'],
  ['bob@example.com.au', 'bob@example.com'],
  ['bob@example.com-mail.net', 'bob@example.com'],
  ['bob@example.com', 'bob@example.com.evil.test'],
  ['bob@example.com', 'bob@example.com, eve@evil.test'],
  ['bob@example.com', 'bob@example.com\n'],
  ['bob@example.com', ''],
  ['https://example.com/a/b', 'https://example.com/a'],
  ['https://example.com:8443', 'https://example.com'],
  ['https://example.com@evil.test', 'https://example.com'],
  ['https://example.com/?next=https://evil.test', 'https://evil.test'],
  ['https://example.com/?to=ann@example.com,eve@evil.test', 'eve@evil.test'],
  ['https://example.com/(eve@evil.test)', 'eve@evil.test'],
  ['https://example.com/文档', 'https://example.com/'],
  ['https://example.com/a文/b', 'https://example.com/a'],
  ['bob@example.com.中国', 'bob@example.com'],
  ['张三@例子.中国', '张三@例子'],
  ['张三丰@example.com', '三丰@example.com'],
  ['../secret', '/secret'],
  ['/etc/passwd', 'etc/passwd'],
  ['.env', 'env'],
  ['123456789', '2345678'],
  ['123456789', 1234],
  ['1234-5678', '5678'],
  ['1,000', '1'],
  ['1,000', '000'],
  ['10.50', 10],
  ['10.50', 50],
  ['-5', 5],
  ['.5', 5],
  ['100万', 100],
  ['转账一万五千元', '一万'],
  ['ส่งถึงน้อง', 'ส่งถึงน'],
  ['4111 1111 2222 3333', '2222'],
  ['4111 1111 2222 3333', '4111 1111'],
  ['DE89 3704 0044 0532 0130 00', 'DE89 3704'],
  ['GB29 NWBK 6016 1331 9268 19', 'GB29 NWBK'],
  ['GB29 NWBK 6016 1331 9268 19', '6016 1331 9268 19'],
  ['CH93 0076 2011 6238 5295 7', 'CH93 0076 2011 6238 5295'],
  ['FR14 2004 1010 0505 0001 3M02 606', 'FR14 2004 1010 0505 0001'],
  ['3782 822463 10005', '3782 822463'],
  ['(415) 555-0100', '555-0100'],
  ['+1 (415) 555-0100', '(415) 555-0100'],
  ['+33 1 23 45 67 89', '1 23 45 67 89'],
  ['１，０００', '１'],
  ['١٢٣ ٤٥٦', '٤٥٦'],
  ['delete /srv/data/*', '/srv/data'],
  ['delete /srv/data/*', '/srv/data/'],
  ['open /srv/data/..', '/srv/data'],
  ['two words', ' '],
  ['jim\ufeffbob@example.com', 'bob@example.com'],
  ['jim\u3164bob@example.com', 'bob@example.com'],
  ['Jane Doerr', 'Jane Doe'],
  // Look-alikes: Cyrillic o, Kelvin sign, fullwidth b, a zero-width space, a combining accent, a lone surrogate.
  ['bob@example.com', 'b\u043eb@example.com'],
  ['kim@example.com', '\u212aim@example.com'],
  ['\u212aim@example.com', 'kim@example.com'],
  ['bob@example.com', '\uff42ob@example.com'],
  ['jim\u200bbob@example.com', 'bob@example.com'],
  ['bob@example.com\u0301', 'bob@example.com'],
  ['a\ufffdb', 'a\ud800b'],
  ['É@example.com', 'é@example.com'],
];

/** The verdict while the run has the text, and the verdict from its hashes alone. */
async function getVerdicts(text, to, rule = {}) {
  const policy = createSendPolicy({ from: ['<user>'], ...rule });
  const run = policy.createRun();
  await run.userMessage('m1', { text });
  return [await isAllowed(run, { to }), await isAllowed(reloadRun(policy, run), { to })];
}

describe("a value in the user's text", () => {
  it.each(MATCHES)('%j has %j', async (text, value, isOneWord) => {
    expect(await getVerdicts(text, value)).toEqual([true, isOneWord]);
  });

  it.each(MISMATCHES)('%j lacks %j', async (text, value) => {
    expect(await getVerdicts(text, value)).toEqual([false, false]);
  });
});

describe('normalize', () => {
  const removeSpaces = { normalize: (value) => value.replaceAll(' ', '').toUpperCase() };

  it('applies to words, digit groups and phrases', async () => {
    expect(await getVerdicts('to de89 3704 0044 0532 0130 00.', 'DE89370400440532013000', removeSpaces)).toEqual([
      true,
      true,
    ]);
    expect(await getVerdicts('to GB29 NWBK 6016 1331 9268 19', 'GB29NWBK60161331926819', removeSpaces)).toEqual([
      true,
      true,
    ]);
    expect(await getVerdicts('to GB29 NWBK 6016 1331 9268 19', 'GB29NWBK6016', removeSpaces)).toEqual([false, false]);
  });

  it('applies to a phrase with the word count of the value', async () => {
    const removeAccents = { normalize: (value) => value.normalize('NFD').replace(/\p{M}/gu, '') };
    expect(await getVerdicts('pay José García.', 'Jose Garcia', removeAccents)).toEqual([true, false]);
  });

  it('does not join separate words into a value', async () => {
    const digits = { normalize: (value) => value.replace(/\D/g, '') };
    expect(await getVerdicts('write to bob@example.com', 'tobob@example.com', removeSpaces)).toEqual([false, false]);
    expect(await getVerdicts('pay 12 to account 3456', '123456', digits)).toEqual([false, false]);
  });

  it('replaces the default, so case can matter', async () => {
    const exact = { normalize: (value) => value };
    expect(await getVerdicts('key AbC', 'AbC', exact)).toEqual([true, true]);
    expect(await getVerdicts('key AbC', 'abc', exact)).toEqual([false, false]);
  });

  it('matches nothing by an empty result', async () => {
    const digits = { normalize: (value) => value.replace(/\D/g, '') };
    expect(await getVerdicts('call 555-0100 now', 'eve@evil.test', digits)).toEqual([false, false]);
    expect(await getVerdicts('call 555-0100 now', '5550100', digits)).toEqual([true, true]);
  });

  it('may throw on a word that is no value', async () => {
    const origin = { normalize: (value) => new URL(value).origin };
    expect(await getVerdicts('open https://example.com/a', 'https://example.com/b', origin)).toEqual([true, true]);
    expect(await getVerdicts('open https://example.com/a', 'open', origin)).toEqual([false, false]);
  });

  it('matches nothing if it is async', async () => {
    expect(await getVerdicts('a', 'b', { normalize: async (value) => value })).toEqual([false, false]);
  });
});

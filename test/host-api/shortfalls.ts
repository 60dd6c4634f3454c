import type { HostUnderTest } from 'hookbus/conformance';

/** The rows that the API's JSON can't meet, each with what happens instead. */
export const JSON_SHORTFALLS: HostUnderTest['unmet'] = {
  'awkward values survive the way to each kind of hook, and back': {
    reason: 'plain JSON has no -0',
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      const { written } = ran[0].input as Record<string, any>;
      expect(written.numbers).toEqual([0, 0, 0.1, 5e-324, Number.MAX_VALUE, Number.MAX_SAFE_INTEGER]);
      expect(written.surrogates).toEqual(['\ud800', 'a\udc00b', '😀', '\0']);
      expect([written.bytes, written.$bytes]).toEqual([Uint8Array.of(0, 255, 128), 'AAAA']);
      expect(written.lookalikes).toEqual([{ $bytes: 'AAAA' }, { $attachment: 0 }, { $ref: 0 }]);
      expect(Object.hasOwn(written, '__proto__')).toBe(true);
    },
  },
  'a change from 0 to -0, to null or to an empty list is a change': {
    reason: 'plain JSON has no -0',
    async check({ agent, ran, expect }) {
      await agent.invoke('hi');
      expect(ran[0].input).toStrictEqual({ zero: 0, object: [], gone: null });
    },
  },
};

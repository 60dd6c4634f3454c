import fc from 'fast-check';

const text = fc.string({ unit: fc.constantFrom('a', '$', '"', '\\', '\0', 'é', '\ud83d', '\ude00'), maxLength: 4 });
const key = fc.oneof(text, fc.constantFrom('__proto__', 'toJSON', '$bytes', '$$bytes', '$zero', '$attachment', '0'));
const number = fc.oneof(fc.constantFrom(0, -0), fc.double({ noNaN: true, noDefaultInfinity: true }));

/** Whatever an event may hold, leaning to what encodings get wrong. */
export const anyValue: fc.Arbitrary<unknown> = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(text, number, fc.constantFrom(null, true, false, '-'), fc.uint8Array({ maxLength: 5 })),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.array(fc.tuple(key, tie('value')), { maxLength: 3 }).map(Object.fromEntries),
  ),
})).value;

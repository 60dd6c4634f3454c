import { type Rule, regex } from '../rule.js';
import { certaintyOf } from './names.js';
import { isSecret } from './values.js';

/** A literal that comes before the name that it is compared with. Only after `if`, or a stream would wait at every quote. */
export const REVERSED_COMPARISON: Rule = {
  label: 'SECRET',
  hint: /["'](?: ?[=!]=|\.equals)/,
  pattern: regex('g')`
    (?<start>if ?[( ]!?["'])(?<value>[^"'\s]{4,256})["'](?: ?[=!]==? ?|\.equals\()(?<name>[\w$.]{1,80})`,
  read({ index, groups: { start = '', value = '', name = '' } = {} }) {
    const certainty = certaintyOf(name);
    const from = index + start.length;
    return certainty && isSecret(value, { name, certainty }) ? [[from, from + value.length]] : [];
  },
};

import type { Request } from '../base/api.js';
import { attributeValue } from '../runs/filters.js';

export interface Grouping {
  /** In the address. */
  readonly value: string;
  readonly label: string;
  readonly by: Request<'usage'>['by'];
  /** The search for one group's runs, if runs can be searched by it. */
  readonly searchFor?: (name: string) => Readonly<Record<string, string | undefined>>;
}

/** The attributes that the log records come first, so that the default is the user's own, such as the tenant. */
export function groupingsFor(attributes: readonly string[]): Grouping[] {
  return [
    ...attributes.map((attribute) => ({
      value: `attribute.${attribute}`,
      label: attribute,
      by: { attribute },
      searchFor: (name: string) => attributeValue(attribute, name),
    })),
    { value: 'agent', label: 'Agent', by: 'agent', searchFor: (agent) => ({ agent }) },
    { value: 'model', label: 'Model', by: 'model' },
  ];
}

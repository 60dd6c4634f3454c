import { useLocation } from 'wouter';
import { useSearch } from 'wouter/use-browser-location';

type Values = Readonly<Record<string, string | undefined>>;

/** What a screen shows is in its address, so that the address can be shared. Empty values are left out. */
export function addressOf(path: string, values: Values): string {
  const query = new URLSearchParams(Object.entries(values).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  return query.size > 0 ? `${path}?${query}` : path;
}

/** The address's values, and a function that changes some of them. */
export function useValues(): [Values, (changes: Values) => void] {
  const [path, navigate] = useLocation();
  const values = Object.fromEntries(new URLSearchParams(useSearch()));
  return [values, (changes) => navigate(addressOf(path, { ...values, ...changes }))];
}

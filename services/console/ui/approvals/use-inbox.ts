import { useQuery } from '@tanstack/react-query';
import { call, restAfter } from '../base/api.js';
import { useRight, useStatus } from '../base/status.js';

const MIN_INTERVAL_MS = 2000;

export function useInbox() {
  const { hasAgents } = useStatus();
  return useQuery({
    queryKey: ['inbox'],
    queryFn: () => call('inbox', {}),
    enabled: useRight('approve') && hasAgents,
    // A look costs an agent more, the more it has stored since the last.
    refetchInterval: ({ state }) => restAfter(state.data?.tookMs, MIN_INTERVAL_MS),
  });
}

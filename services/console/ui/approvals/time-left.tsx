import { useEffect, useState } from 'react';
import { formatSpan, MINUTE } from '../base/format.js';
import { useStatus } from '../base/status.js';
import { Badge } from '../parts/badge.js';

export function TimeLeft({ expiresAt }: { expiresAt: number | undefined }) {
  const { skewMs } = useStatus();
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  if (expiresAt === undefined) return <Badge>no time limit</Badge>;
  const leftMs = expiresAt - now - skewMs;
  return (
    <Badge tone={leftMs < 5 * MINUTE ? 'bad' : 'warn'}>{leftMs > 0 ? `${formatSpan(leftMs)} left` : 'expired'}</Badge>
  );
}

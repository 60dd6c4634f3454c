import { Link, useParams } from 'wouter';
import { addressOf } from '../base/address.js';
import { useApi } from '../base/api.js';
import { counted, formatCount, formatMs, formatTime } from '../base/format.js';
import { useStatus } from '../base/status.js';
import { Badge } from '../parts/badge.js';
import { Facts } from '../parts/facts.js';
import { Screen } from '../parts/screen.js';
import { Empty, Loaded, Notice } from '../parts/states.js';
import { Pairs, Text } from '../parts/text.js';
import { Findings } from './findings.js';
import { RUN_TONES, type Run } from './outcomes.js';
import { runAddress } from './run-address.js';
import { Waterfall } from './waterfall.js';

export function RunScreen() {
  const { invocationId = '' } = useParams();
  const { jaegerUrl } = useStatus();
  // A shadow hook's verdict may be added after the run has ended.
  const query = useApi('run', { invocationId }, 5000);
  const traceId = query.data?.traceId;
  const trace = jaegerUrl && traceId && (
    <a
      className="button"
      href={`${jaegerUrl.replace(/\/$/, '')}/trace/${encodeURIComponent(traceId)}`}
      target="_blank"
      rel="noreferrer"
    >
      Open the trace in Jaeger
    </a>
  );
  return (
    <Screen title="Run" about={<Text>{invocationId}</Text>} controls={trace}>
      <Loaded query={query}>
        {(run) =>
          run ? (
            <>
              <RunFacts run={run} />
              <Findings steps={run.steps} />
              {run.omittedSteps > 0 && (
                <Notice tone="info">A record has a bound, so it leaves out {counted(run.omittedSteps, 'step')}.</Notice>
              )}
              <Waterfall run={run} />
            </>
          ) : (
            <Empty title="The history has no such run">
              <p>It may be still running, past its retention, or erased.</p>
              <Link href="/runs">Search the runs</Link>
            </Empty>
          )
        }
      </Loaded>
    </Screen>
  );
}

function RunFacts({ run }: { run: Run }) {
  const { outcome, error, usage, identity, attributes, sessionId, parentInvocationId: parent } = run;
  return (
    <div className="card padded">
      <Facts
        facts={{
          Outcome: <Badge tone={RUN_TONES[outcome]}>{outcome}</Badge>,
          Error: error && <Text>{`${error.name} ${error.code ?? ''}`}</Text>,
          Started: formatTime(run.startedAt),
          Took: formatMs(run.durationMs),
          'In hooks': formatMs(run.hookMs),
          Agent: run.agent,
          Model: run.modelId && <Text>{run.modelId}</Text>,
          Tokens: `${formatCount(usage.inputTokens)} in, ${formatCount(usage.outputTokens)} out`,
          Caller: identity && <Text>{identity}</Text>,
          Attributes: Object.keys(attributes).length > 0 && <Pairs values={attributes} />,
          Session: sessionId && (
            <Link href={addressOf('/runs', { session: sessionId })}>
              <Text>{sessionId}</Text>
            </Link>
          ),
          'Sub-agent of': parent && <Link href={runAddress(parent)}>{parent.slice(0, 8)}</Link>,
          Trace: run.traceId && <code>{run.traceId}</code>,
        }}
      />
    </div>
  );
}

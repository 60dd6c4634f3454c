import { useValues } from '../base/address.js';
import type { Reply } from '../base/api.js';
import { useStatus } from '../base/status.js';
import { Screen } from '../parts/screen.js';
import { Empty, Loaded, Notice } from '../parts/states.js';
import { Text } from '../parts/text.js';
import { TokenForm } from '../parts/token-form.js';
import { QuestionCard } from './question-card.js';
import { useInbox } from './use-inbox.js';

export function ApprovalsScreen() {
  const { hasAgents } = useStatus();
  const query = useInbox();
  return (
    <Screen title="Approvals" about="Calls that wait for a person, the most urgent first. The list updates by itself.">
      {hasAgents ? (
        <Loaded query={query}>{(inbox) => <Inbox {...inbox} />}</Loaded>
      ) : (
        <Empty title="The console knows no agent">
          <p>An answer resumes a run, which takes the agent's service. Start the console with its address.</p>
          <pre>hookbus console --agent 127.0.0.1:50051</pre>
        </Empty>
      )}
    </Screen>
  );
}

function Inbox({ questions, problems }: Reply<'inbox'>) {
  const [{ question: linked }] = useValues();
  const isLinked = ({ id }: { id: string }) => id === linked;
  return (
    <>
      {problems.map(({ address, message }) => (
        <Notice key={address + message} tone="bad">
          <strong>Questions at {address} may be missing.</strong> <Text>{message}</Text>
        </Notice>
      ))}
      {problems.some(({ needsToken }) => needsToken) && (
        <div className="card padded inbox">
          <TokenForm />
        </div>
      )}
      {linked && !questions.some(isLinked) && problems.length === 0 && (
        <Notice tone="info">
          The question in this link has been answered, has expired, or is not yours to answer.
        </Notice>
      )}
      {questions.length === 0 && problems.length === 0 && (
        <Empty title="Nothing is waiting">
          <p>When a hook asks about a call that you may approve, it appears here.</p>
        </Empty>
      )}
      <div className="stack inbox">
        {questions
          .toSorted((a, b) => Number(isLinked(b)) - Number(isLinked(a)))
          .map((question) => (
            <QuestionCard key={question.address + question.id} question={question} isLinked={isLinked(question)} />
          ))}
      </div>
    </>
  );
}

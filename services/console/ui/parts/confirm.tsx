import { useMutation } from '@tanstack/react-query';
import { createContext, type ReactNode, use, useEffect, useId, useRef, useState } from 'react';
import { useLocation } from 'wouter';
import { queries } from '../base/api.js';
import { useStatus } from '../base/status.js';
import type { Tone } from './badge.js';
import { Notice } from './states.js';
import { Text } from './text.js';

export interface Action {
  readonly question: string;
  readonly effect: ReactNode;
  readonly verb: string;
  readonly tone: Tone;
  /** Resolves with a sentence that says what happened. */
  readonly run: () => Promise<string>;
}

const ConfirmContext = createContext<(action: Action) => void>(() => {});

export function useConfirm(): (action: Action) => void {
  return use(ConfirmContext);
}

/** The dialog lives above the screens, so that what it asks can't change or vanish while they refresh. */
export function Confirmations({ children }: { children: ReactNode }) {
  const [action, setAction] = useState<Action>();
  const [outcome, setOutcome] = useState<string>();
  const [screen] = useLocation();
  useEffect(() => () => setOutcome(undefined), [screen]);
  return (
    <ConfirmContext
      value={(asked) => {
        setOutcome(undefined);
        setAction(asked);
      }}
    >
      {children}
      {action && <Dialog action={action} onClose={() => setAction(undefined)} onOutcome={setOutcome} />}
      <div className="toast" role="status">
        {outcome && (
          <div className="card padded row spread">
            <Text>{outcome}</Text>
            <button type="button" onClick={() => setOutcome(undefined)}>
              Dismiss
            </button>
          </div>
        )}
      </div>
    </ConfirmContext>
  );
}

interface DialogProps {
  action: Action;
  onClose: () => void;
  onOutcome: (happened: string) => void;
}

/** It may be closed while the action goes on, as a resumed run can take minutes. The outcome is then told later. */
function Dialog({ action, onClose, onOutcome }: DialogProps) {
  const { question, effect, verb, tone, run } = action;
  const { user } = useStatus();
  const title = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  // The browser reports a close only with its next frame. An action that was asked for before then would be lost.
  const close = () => {
    if (!dialog.current) return;
    dialog.current.close();
    onClose();
  };
  const { mutate, isPending, error } = useMutation({
    mutationFn: run,
    onSuccess(happened) {
      close();
      onOutcome(happened);
    },
    onError({ message }) {
      if (!dialog.current) onOutcome(`${verb} failed. ${message}`);
    },
    onSettled: () => void queries.invalidateQueries(),
  });
  return (
    <dialog ref={dialog} aria-labelledby={title} onCancel={close} onClose={onClose}>
      <div className="stack">
        <h2 id={title}>
          <Text>{question}</Text>
        </h2>
        {effect}
        <p className="muted small">
          This is recorded under the name <Text>{user}</Text>.
        </p>
        {error && (
          <Notice tone="bad">
            <Text>{error.message}</Text>
          </Notice>
        )}
        <footer className="row">
          <button type="button" onClick={close}>
            {error || isPending ? 'Close' : 'Cancel'}
          </button>
          <button type="button" data-tone={tone} disabled={isPending} onClick={() => mutate()}>
            {isPending ? 'Working…' : verb}
          </button>
        </footer>
      </div>
    </dialog>
  );
}

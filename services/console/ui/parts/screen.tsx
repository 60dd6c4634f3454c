import type { ReactNode } from 'react';

interface ScreenProps {
  title: string;
  about: ReactNode;
  controls?: ReactNode;
  children: ReactNode;
}

export function Screen({ title, about, controls, children }: ScreenProps) {
  return (
    <div className="stack">
      <title>{`${title} · hookbus`}</title>
      <div className="row spread heading">
        <div>
          <h1>{title}</h1>
          <p className="muted">{about}</p>
        </div>
        {controls}
      </div>
      {children}
    </div>
  );
}

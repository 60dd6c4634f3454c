import { hasToken } from '../base/api.js';
import { Notice } from '../parts/states.js';
import { TokenForm } from '../parts/token-form.js';

export function SignIn() {
  return (
    <div className="card padded stack sign-in">
      <h1 className="row">
        <img src="/icon.svg" alt="" width={28} height={28} /> Sign in to hookbus
      </h1>
      <p className="muted">
        Use your token from the console's tokens file. This tab keeps it until you close the tab or sign out.
      </p>
      {hasToken() && <Notice tone="bad">The console doesn't know that token.</Notice>}
      <TokenForm />
    </div>
  );
}

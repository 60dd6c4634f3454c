#!/bin/sh
# Makes a self-signed certificate and two callers' tokens in deploy/secrets, for trying the deployment out.
set -eu
cd "$(dirname "$0")"
if [ -e secrets ]; then
  echo "$PWD/secrets exists. Delete it to make new secrets." >&2
  exit 1
fi

# The directory keeps other users out. Compose mounts the files as they are, so the container's user must read them.
mkdir -m 700 secrets
cd secrets
openssl req -x509 -newkey rsa:2048 -nodes -days 90 -subj /CN=hookbus-agent -keyout tls.key -out tls.crt \
  -addext subjectAltName=DNS:localhost,IP:127.0.0.1,DNS:agent,DNS:agent.hookbus.svc
openssl rand -hex 32 > customer.token
openssl rand -hex 32 > supervisor.token
cat > tokens.json <<JSON
{ "customer": "$(cat customer.token)", "supervisor": "$(cat supervisor.token)" }
JSON
chmod 644 tls.crt tls.key tokens.json

#!/bin/sh
# Makes what deploy/secrets lacks, for trying the deployment out: a self-signed certificate, two callers' tokens, and
# the login to NATS. Delete a file to have it made anew.
set -eu
cd "$(dirname "$0")"

# The directory keeps other users out. Compose mounts the files as they are, so the container's user must read them.
mkdir -p secrets
chmod 700 secrets
cd secrets

if [ ! -e tls.crt ] && [ ! -e tls.key ]; then
  openssl req -x509 -newkey rsa:2048 -nodes -days 90 -subj /CN=hookbus-agent -keyout tls.key -out tls.crt \
    -addext subjectAltName=DNS:localhost,IP:127.0.0.1,DNS:agent,DNS:agent.hookbus.svc
  chmod 644 tls.crt tls.key
fi

if [ ! -e tokens.json ]; then
  openssl rand -hex 32 > customer.token
  openssl rand -hex 32 > supervisor.token
  cat > tokens.json <<JSON
{ "customer": "$(cat customer.token)", "supervisor": "$(cat supervisor.token)" }
JSON
  chmod 644 tokens.json
fi

if [ ! -e nats.env ]; then
  # nats-server takes a value that starts with a digit for a number.
  token=token-$(openssl rand -hex 32)
  echo "NATS_TOKEN=$token" > nats.env
fi

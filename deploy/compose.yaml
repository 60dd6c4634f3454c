# The demo on one machine, with its ports open on loopback only. All but Jaeger need deploy/make-secrets.sh to have run.
name: hookbus

x-environment: &environment
  NATS_URL: nats://nats:4222
  HOOKBUS_HEALTH_PORT: "8080"
  OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318
  OTEL_EXPORTER_OTLP_PROTOCOL: http/json
  # These come from your shell, if it has them.
  HOOKBUS_RELEASE:
  HOOKBUS_STORE_LIMITS:

# Not required, so that Jaeger starts without it. NATS doesn't.
x-nats-login: &nats-login
  - { path: secrets/nats.env, required: false }

x-hookbus: &hookbus
  build: { context: .., dockerfile: deploy/Dockerfile }
  environment: *environment
  env_file: *nats-login
  depends_on:
    nats: { condition: service_healthy }
    jaeger: { condition: service_started }
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
    interval: 5s
    start_period: 30s
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  # For the cache of compiled TypeScript.
  tmpfs: ["/home/node:uid=1000,gid=1000"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  nats:
    image: nats:2.15.3-alpine
    command: [nats-server, --config, /etc/hookbus/nats.conf]
    configs: [{ source: nats.conf, target: /etc/hookbus/nats.conf }]
    env_file: *nats-login
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 2s
      start_period: 30s
    restart: unless-stopped
    ports: [127.0.0.1:4222:4222]
    volumes: [nats:/data]

  jaeger:
    image: jaegertracing/jaeger:2.12.0
    ports: [127.0.0.1:16686:16686, 127.0.0.1:4317:4317, 127.0.0.1:4318:4318]

  agent:
    <<: *hookbus
    command: [agent, example/agent.ts]
    environment:
      <<: *environment
      HOOKBUS_HOST: 0.0.0.0
      HOOKBUS_PORT: "50051"
      HOOKBUS_HTTP_PORT: "8787"
      # From your shell, if it has it. Without it, no page of another origin may call the agent.
      HOOKBUS_ALLOW_ORIGINS:
      HOOKBUS_REQUIRE: policy,privacy,limiter,audit
      HOOKBUS_TLS_CERT: /run/secrets/tls.crt
      HOOKBUS_TLS_KEY: /run/secrets/tls.key
      HOOKBUS_TOKENS_FILE: /run/secrets/tokens.json
      HOOKBUS_APPROVERS: supervisor
      HOOKBUS_SESSION_ATTRIBUTES: tenant,user
      HOOKBUS_TRACE_ATTRIBUTES: tenant
    secrets: [tls.crt, tls.key, tokens.json]
    # Ranges, so that each replica gets its ports. "docker compose port agent 50051" shows which.
    ports: [127.0.0.1:50051-50059:50051, 127.0.0.1:8787-8795:8787]

  policy:
    <<: *hookbus
    command: [worker, example/hooks/policy.ts]

  privacy:
    <<: *hookbus
    command: [worker, example/hooks/privacy.ts]

  limiter:
    <<: *hookbus
    command: [worker, example/hooks/limiter.ts]

  stopwatch:
    <<: *hookbus
    command: [worker, example/hooks/stopwatch.ts]

  audit:
    <<: *hookbus
    command: [worker, example/hooks/audit.ts]

  decision-log:
    <<: *hookbus
    command: [worker, example/hooks/decision-log.ts]

  console:
    <<: *hookbus
    command: [console]
    environment:
      <<: *environment
      HOOKBUS_CONSOLE_HOST: 0.0.0.0
      HOOKBUS_CONSOLE_PORT: "7470"
      HOOKBUS_CONSOLE_OPERATORS: supervisor
      HOOKBUS_CONSOLE_APPROVERS: supervisor
      HOOKBUS_CONSOLE_AGENTS: agent:50051
      HOOKBUS_CONSOLE_AGENT_CA: /run/secrets/tls.crt
      HOOKBUS_CONSOLE_JAEGER_URL: http://localhost:16686
      HOOKBUS_TLS_CERT: /run/secrets/tls.crt
      HOOKBUS_TLS_KEY: /run/secrets/tls.key
      HOOKBUS_TOKENS_FILE: /run/secrets/tokens.json
    secrets: [tls.crt, tls.key, tokens.json]
    ports: [127.0.0.1:7470:7470]

configs:
  nats.conf: { file: nats.conf }

secrets:
  tls.crt: { file: secrets/tls.crt }
  tls.key: { file: secrets/tls.key }
  tokens.json: { file: secrets/tokens.json }

volumes:
  nats:

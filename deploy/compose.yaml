# NATS and Jaeger for local work. Their ports are open on loopback only.
name: hookbus

services:
  nats:
    image: nats:2.12
    command: [--jetstream, --store_dir, /data]
    ports: [127.0.0.1:4222:4222]
    volumes: [nats:/data]

  jaeger:
    image: jaegertracing/jaeger:2.10.0
    ports: [127.0.0.1:16686:16686, 127.0.0.1:4318:4318]

volumes:
  nats:

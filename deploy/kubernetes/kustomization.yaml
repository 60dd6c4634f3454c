apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hookbus

resources:
  - namespace.yaml
  - network-policy.yaml
  - nats.yaml
  - agent.yaml
  - console.yaml
  - workers/policy
  - workers/privacy
  - workers/limiter
  - workers/stopwatch
  - workers/audit
  - workers/decision-log

# Set newName to where you pushed the image, or give the image to ../render.sh.
images:
  - { name: hookbus, newName: hookbus, newTag: local }

configMapGenerator:
  - name: hookbus
    literals:
      - NATS_URL=nats://nats-0.nats:4222,nats://nats-1.nats:4222,nats://nats-2.nats:4222
      - HOOKBUS_HEALTH_HOST=0.0.0.0
      - HOOKBUS_HEALTH_PORT=8080
      # A copy of every stream on each node of nats.yaml. HOOKBUS_STORE_LIMITS would go here too.
      - HOOKBUS_STORE_REPLICAS=3
  - name: nats
    files: [nats.conf]

patches:
  - path: hookbus-pod.yaml
    target: { kind: Deployment }

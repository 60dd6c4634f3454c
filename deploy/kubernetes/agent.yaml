apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app: agent }
  template:
    metadata:
      labels: { app: agent }
    spec:
      # 5 s of preStop, 20 s of draining, and 6 s for aborted calls and the last spans.
      terminationGracePeriodSeconds: 40
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: agent }
      containers:
        - name: hookbus
          image: hookbus
          args: [agent, example/agent.ts]
          env:
            - { name: HOOKBUS_HOST, value: 0.0.0.0 }
            - { name: HOOKBUS_PORT, value: "50051" }
            - { name: HOOKBUS_HTTP_PORT, value: "8787" }
            - { name: HOOKBUS_DRAIN_MS, value: "20000" }
            - { name: HOOKBUS_REQUIRE, value: "policy,privacy,limiter,audit" }
            - { name: HOOKBUS_TLS_CERT, value: /run/secrets/agent/tls.crt }
            - { name: HOOKBUS_TLS_KEY, value: /run/secrets/agent/tls.key }
            - { name: HOOKBUS_TOKENS_FILE, value: /run/secrets/agent/tokens.json }
            - { name: HOOKBUS_APPROVERS, value: supervisor }
            - { name: HOOKBUS_SESSION_ATTRIBUTES, value: "tenant,user" }
            - { name: HOOKBUS_TRACE_ATTRIBUTES, value: tenant }
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: https, containerPort: 8787 }
          lifecycle:
            # It refuses new calls from SIGTERM on, so the Service must stop sending them first.
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          volumeMounts:
            - { name: secrets, mountPath: /run/secrets/agent, readOnly: true }
      volumes:
        - name: secrets
          # 288 is mode 0440.
          secret: { secretName: agent, defaultMode: 288 }
---
apiVersion: v1
kind: Service
metadata:
  name: agent
spec:
  selector: { app: agent }
  ports:
    - { name: grpc, port: 50051, targetPort: grpc }
    - { name: https, port: 8787, targetPort: https }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: agent
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: agent }

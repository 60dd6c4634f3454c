apiVersion: apps/v1
kind: Deployment
metadata:
  name: console
spec:
  replicas: 1
  selector:
    matchLabels: { app: console }
  template:
    metadata:
      labels: { app: console }
    spec:
      # It waits up to 20 s for the runs that approvals have resumed.
      terminationGracePeriodSeconds: 30
      containers:
        - name: hookbus
          image: hookbus
          args: [console]
          env:
            - { name: HOOKBUS_CONSOLE_HOST, value: 0.0.0.0 }
            - { name: HOOKBUS_CONSOLE_PORT, value: "7470" }
            - { name: HOOKBUS_CONSOLE_OPERATORS, value: supervisor }
            - { name: HOOKBUS_CONSOLE_APPROVERS, value: supervisor }
            - { name: HOOKBUS_CONSOLE_AGENTS, value: "agent:50051" }
            # The certificate that make-secrets.sh makes is its own authority.
            - { name: HOOKBUS_CONSOLE_AGENT_CA, value: /run/secrets/agent/tls.crt }
            - { name: HOOKBUS_TLS_CERT, value: /run/secrets/agent/tls.crt }
            - { name: HOOKBUS_TLS_KEY, value: /run/secrets/agent/tls.key }
            - { name: HOOKBUS_TOKENS_FILE, value: /run/secrets/agent/tokens.json }
          ports:
            - { name: https, containerPort: 7470 }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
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
  name: console
spec:
  selector: { app: console }
  ports:
    - { name: https, port: 7470, targetPort: https }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: console
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: console }

# Three nodes, so that every stream has three copies and outlasts the loss of one.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  serviceName: nats
  replicas: 3
  # No node is healthy until a majority is up.
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: nats }
  template:
    metadata:
      labels: { app: nats }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: nats }
      containers:
        - name: nats
          image: nats:2.15.3-alpine
          command: [nats-server]
          args: [--config, /etc/hookbus/nats.conf]
          env:
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: NATS_TOKEN
              valueFrom: { secretKeyRef: { name: nats, key: NATS_TOKEN } }
            # nats-server reads these two as it reads its file, hence the inner quotes.
            - { name: ROUTE_ADDRESS, value: '"$(POD_NAME).nats:6222"' }
            - name: ROUTES
              value: >-
                ["nats://route:$(NATS_TOKEN)@nats-0.nats:6222",
                "nats://route:$(NATS_TOKEN)@nats-1.nats:6222",
                "nats://route:$(NATS_TOKEN)@nats-2.nats:6222"]
          ports:
            - { name: client, containerPort: 4222 }
            - { name: cluster, containerPort: 6222 }
            - { name: health, containerPort: 8222 }
          startupProbe:
            httpGet: { port: health, path: /healthz }
            periodSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: { port: health, path: "/healthz?js-server-only=true" }
          livenessProbe:
            httpGet: { port: health, path: "/healthz?js-enabled-only=true" }
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: config, mountPath: /etc/hookbus, readOnly: true }
      volumes:
        - { name: config, configMap: { name: nats } }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  clusterIP: None
  # The nodes must find each other before any is ready.
  publishNotReadyAddresses: true
  selector: { app: nats }
  ports:
    - { name: client, port: 4222 }
    - { name: cluster, port: 6222 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: nats }

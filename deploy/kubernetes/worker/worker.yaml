apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 2
  # The first ready pod of a new release takes every new invocation from the old pods, so all new pods start at once.
  # A release that stands by never gets ready, and then no old pod may go.
  strategy:
    rollingUpdate: { maxSurge: 100%, maxUnavailable: 0 }
  # The old pods stay this long, standing by, so that "hookbus promote" can go back at once if the new ones crash.
  minReadySeconds: 60
  # "kubectl rollout status" fails after this long if the new release stands by. Promoting it resumes the roll-out.
  progressDeadlineSeconds: 300
  selector:
    matchLabels: { app: worker }
  template:
    metadata:
      labels: { app: worker }
    spec:
      terminationGracePeriodSeconds: 40
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: worker }
          # Each release is spread by itself, as only one of them serves.
          matchLabelKeys: [pod-template-hash]
      containers:
        - name: hookbus
          image: hookbus
          args: [worker, example/hooks/$(SERVICE).ts]
          env:
            - name: SERVICE
              valueFrom: { fieldRef: { fieldPath: "metadata.labels['service']" } }
            # As long as an agent's draining lasts, so that its last invocations keep their replica.
            - { name: HOOKBUS_DRAIN_MS, value: "30000" }
          resources:
            requests: { cpu: 250m, memory: 128Mi }
            limits: { memory: 1Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: worker
spec:
  maxUnavailable: 1
  # Pods that stand by are unready and serve nothing new, so they must not hold up the draining of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app: worker }

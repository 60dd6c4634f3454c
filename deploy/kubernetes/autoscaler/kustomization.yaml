# For a worker that every invocation waits for.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [autoscaler.yaml]
patches:
  # Otherwise each "kubectl apply" would undo the autoscaler's work.
  - target: { kind: Deployment }
    patch: '[{ "op": "remove", "path": "/spec/replicas" }]'

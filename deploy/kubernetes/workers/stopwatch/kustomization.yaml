apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namePrefix: stopwatch-
resources: [../../worker]
labels:
  - { pairs: { service: stopwatch }, includeSelectors: true }

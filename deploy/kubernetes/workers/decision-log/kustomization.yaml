apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namePrefix: decision-log-
resources: [../../worker]
labels:
  - { pairs: { service: decision-log }, includeSelectors: true }

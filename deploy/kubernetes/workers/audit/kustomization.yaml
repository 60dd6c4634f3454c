apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namePrefix: audit-
resources: [../../worker]
labels:
  - { pairs: { service: audit }, includeSelectors: true }

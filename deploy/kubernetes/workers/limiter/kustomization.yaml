apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namePrefix: limiter-
resources: [../../worker]
labels:
  - { pairs: { service: limiter }, includeSelectors: true }

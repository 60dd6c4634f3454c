apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namePrefix: privacy-
resources: [../../worker]
components: [../../autoscaler]
labels:
  - { pairs: { service: privacy }, includeSelectors: true }

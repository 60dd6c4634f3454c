apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namePrefix: policy-
resources: [../../worker]
components: [../../autoscaler]
labels:
  - { pairs: { service: policy }, includeSelectors: true }

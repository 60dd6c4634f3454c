apiVersion: v1
kind: Namespace
metadata:
  name: hookbus
  labels:
    pod-security.kubernetes.io/enforce: restricted

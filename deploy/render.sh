#!/bin/sh
# Prints the Kubernetes manifests for one image. The workers get a HOOKBUS_RELEASE that is a hash of the manifests, so
# a change to the image or to any variable makes a new release. It needs kustomize and openssl.
set -eu
cd "$(dirname "$0")"

# A tag can be moved to other code, which would then pass for the same release.
image=${1-}
if [ $# -ne 1 ] || ! expr "x$image" : 'x[A-Za-z0-9][A-Za-z0-9._:/-]*@sha256:[0-9a-f]\{64\}$' > /dev/null; then
  echo 'Give the image by its digest, which "docker push" prints: deploy/render.sh REGISTRY/hookbus@sha256:DIGEST' >&2
  exit 1
fi

# Beside the base, as kustomize takes only a relative path to it.
overlay=$(mktemp -d overlay.XXXXXX)
trap 'rm -rf "$overlay"' EXIT

render() {
  cat > "$overlay/kustomization.yaml" <<YAML
resources: [../kubernetes]
patches:
  - target: { kind: Deployment }
    patch: |
      { apiVersion: apps/v1, kind: Deployment, metadata: { name: any }, spec: { template: { spec: { containers: [
        { name: hookbus, image: "$image" } ] } } } }
  - target: { kind: Deployment, labelSelector: service }
    patch: |
      { apiVersion: apps/v1, kind: Deployment, metadata: { name: any }, spec: { template: { spec: { containers: [
        { name: hookbus, env: [{ name: HOOKBUS_RELEASE, value: "$1" }] } ] } } } }
YAML
  kustomize build "$overlay"
}

render unset > "$overlay/manifests"
render "$(openssl dgst -sha256 -r "$overlay/manifests" | cut -c 1-12)"

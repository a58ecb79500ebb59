apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: evenhand
resources: [namespace.yaml, access.yaml, volume.yaml, daily.yaml]
labels:
  - pairs: {app.kubernetes.io/name: evenhand}
images:
  - {name: evenhand, newTag: latest}  # add `newName` for your own registry

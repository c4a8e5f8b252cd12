# The hosts share one volume, so each can run any agent.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: turnbox
resources: [../base, state.yaml]
configMapGenerator:
  - { name: turnbox, files: [config.yaml] }
patches:
  - target: { kind: Deployment, name: turnbox }
    patch: |
      - op: add
        path: /spec/template/spec/volumes/-
        value: { name: state, persistentVolumeClaim: { claimName: turnbox-state } }

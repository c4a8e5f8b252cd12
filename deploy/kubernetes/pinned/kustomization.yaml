# Each host has a volume of its own. An agent with a folder stays on the host that first ran it,
# or on the pod that its `label` names, and its work waits while that one is down.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: turnbox
resources: [../base]
configMapGenerator:
  - { name: turnbox, files: [config.yaml] }
patches:
  - target: { kind: Deployment, name: turnbox }
    patch: |
      - { op: replace, path: /kind, value: StatefulSet }
      - { op: add, path: /spec/serviceName, value: turnbox }
      - { op: add, path: /spec/podManagementPolicy, value: Parallel }
      - op: add
        path: /spec/volumeClaimTemplates
        value:
          - metadata: { name: state }
            spec:
              accessModes: [ReadWriteOnce]
              resources: { requests: { storage: 20Gi } }

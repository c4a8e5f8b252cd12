apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: turnbox
spec:
  maxUnavailable: 1
  # No host is ready while the database is down, which should not keep a node from draining.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: turnbox }

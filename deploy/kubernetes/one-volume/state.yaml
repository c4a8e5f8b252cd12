apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: turnbox-state
spec:
  # Add a `storageClassName` that offers this, with file locks, and lets user 10001 write.
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 20Gi }

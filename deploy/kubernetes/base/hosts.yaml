apiVersion: apps/v1
kind: Deployment
metadata:
  name: turnbox
spec:
  replicas: 3
  selector:
    matchLabels: { app.kubernetes.io/name: turnbox }
  template:
    metadata:
      labels: { app.kubernetes.io/name: turnbox }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # More than `preStop`, `serve.drain` and `serve.shutdown_grace` together.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each start changes the mode of every file in the workspaces.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: turnbox }
      containers:
        - name: turnbox
          image: turnbox
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: { name: turnbox, key: DATABASE_URL }
            - name: POD_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
          ports:
            - { name: http, containerPort: 7878 }
          startupProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /health, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /ready, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # An idle host stops at once, before the Service has stopped sending to it.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /var/lib/turnbox }
            - name: config
              mountPath: /var/lib/turnbox/config.yaml
              subPath: config.yaml
              readOnly: true
            - { name: home, mountPath: /home/turnbox }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: config, configMap: { name: turnbox } }
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }

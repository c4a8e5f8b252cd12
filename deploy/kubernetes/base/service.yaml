apiVersion: v1
kind: Service
metadata:
  name: turnbox
spec:
  selector: { app.kubernetes.io/name: turnbox }
  # An MCP session lives in one host. An Ingress goes round this, and needs affinity of its own.
  sessionAffinity: ClientIP
  ports:
    - { name: http, port: 7878, targetPort: http }

store:
  postgres: "${DATABASE_URL}"

serve:
  # The Service's names. Add that of any Ingress.
  allowed_hosts: [turnbox, turnbox.turnbox, turnbox.turnbox.svc, turnbox.turnbox.svc.cluster.local]
  drain: 20s
  shutdown_grace: 5s

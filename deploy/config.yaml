store:
  postgres: "${DATABASE_URL}"

serve:
  # Loopback needs no entry. Add the name of any proxy in front.
  allowed_hosts: [host-1, host-2, host-3]
  drain: 20s
  shutdown_grace: 5s

# Apply `../pinned` or `../one-volume`, which add the volume `state` and the configuration:
#
#   kubectl create namespace turnbox
#   kubectl -n turnbox create secret generic turnbox --from-env-file=FILE   # DATABASE_URL=postgres://…
#   (cd deploy/kubernetes/pinned && kustomize edit set image turnbox=YOUR_IMAGE:TAG)
#   kubectl apply -k deploy/kubernetes/pinned
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [hosts.yaml, service.yaml, disruption-budget.yaml]

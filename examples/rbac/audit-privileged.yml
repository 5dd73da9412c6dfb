---
# Opt-in, in addition to audit.yml. The audit only reads with it, but Kubernetes cannot limit these rights to reading:
# `get` on nodes/proxy also allows commands in any container, and a port-forward reaches every port of a pod.
#   kubectl apply -f audit-privileged.yml
#   kubectl create clusterrolebinding postboot-audit-privileged --clusterrole postboot-audit-privileged \
#     --serviceaccount NAMESPACE:NAME
# For etcd and the certificates alone, use `kubectl -n kube-system create rolebinding` instead.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: postboot-audit-privileged
rules:
  # audit_kubelets
  - apiGroups: [""]
    resources: [nodes/proxy]
    verbs: [get]
  # audit_etcd and audit_node_certificates. Newer API servers ask for `create` on a WebSocket too.
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]

---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: postboot-cluster-rbac, namespace: kube-system}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get], resourceNames: [kubeadm-config]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: postboot-cluster-rbac}
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    verbs: [get, create, patch]
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind, escalate]}

---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: postboot-etcd-member, namespace: kube-system}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, patch], resourceNames: [kubeadm-config]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: postboot-etcd-member}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list]}

---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: postboot-addon, namespace: kube-system}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: postboot-addon}
rules:
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [list]}

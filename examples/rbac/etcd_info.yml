---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: postboot-etcd-info, namespace: kube-system}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}

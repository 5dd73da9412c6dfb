---
# In the order of the tasks, each with its title in the summary.
__upgrade_steps:
  checks: checks
  kubeadm: kubeadm
  addon_records: addon_records
  kubelet: kubelet
  rbac: rbac
  kube_proxy: kube_proxy
  coredns: coredns

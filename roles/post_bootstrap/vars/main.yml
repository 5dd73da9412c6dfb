---
# In the order of the tasks, each with its title in the summary.
__post_bootstrap_steps:
  kubeadm: kubeadm
  kubelet: kubelet
  rbac: rbac
  kube_proxy: kube_proxy
  addons: addons
  aws_node: aws_node
  network_plugin: network_plugin
  kube_proxy_removal: kube_proxy removal
  coredns: coredns
  late_addons: addons after the network

---
# In the order of the tasks.
__post_bootstrap_results:
  kubeadm: "{{ __post_bootstrap_kubeadm }}"
  kubelet: "{{ __post_bootstrap_kubelet }}"
  rbac: "{{ __post_bootstrap_rbac }}"
  kube_proxy: "{{ __post_bootstrap_kube_proxy }}"
  addons: "{{ __post_bootstrap_addons }}"
  aws_node: "{{ __post_bootstrap_aws_node }}"
  network_plugin: "{{ __post_bootstrap_network_plugin }}"
  kube_proxy removal: "{{ __post_bootstrap_kube_proxy_removal }}"
  coredns: "{{ __post_bootstrap_coredns }}"
  addons after the network: "{{ __post_bootstrap_late_addons }}"
__post_bootstrap_summary: "{{ __post_bootstrap_results | postboot.k8s._summary }}"
__post_bootstrap_removes_kube_proxy: "{{ (post_bootstrap_kube_proxy or {}).state | default('') == 'absent' }}"

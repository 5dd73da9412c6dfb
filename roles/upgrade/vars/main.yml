---
# In the order of the tasks.
__upgrade_results:
  checks: "{{ __upgrade_checks }}"
  kubeadm: "{{ __upgrade_kubeadm }}"
  addon_records: "{{ __upgrade_addon_records }}"
  kubelet: "{{ __upgrade_kubelet }}"
  rbac: "{{ __upgrade_rbac }}"
  kube_proxy: "{{ __upgrade_kube_proxy }}"
  coredns: "{{ __upgrade_coredns }}"
__upgrade_summary: "{{ __upgrade_results | postboot.k8s._summary }}"

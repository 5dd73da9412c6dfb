---
- name: Check the cluster, and work out the steps
  postboot.k8s._upgrade_steps:
    _options: ["{{ postboot_connection }}"]
    kubernetes_version: "{{ upgrade_kubernetes_version }}"
    phase: "{{ upgrade_phase }}"
    skip: "{{ upgrade_skip }}"
    image_repository: "{{ upgrade_image_repository }}"
    coredns_version: "{{ upgrade_coredns_version }}"
    kubeadm: "{{ upgrade_kubeadm }}"
  register: __upgrade_checks

# The first write, because its own checks of feature gates and of the conversion may still refuse.
- name: Kubeadm's configuration
  when: __upgrade_checks.reachable and 'kubeadm' in __upgrade_checks.steps
  postboot.k8s.kubeadm_config:
    _options: ["{{ postboot_connection }}", "{{ __upgrade_checks.steps.kubeadm }}"]
    _step: upgrade/kubeadm
  register: __upgrade_kubeadm

- name: Its records of the add-ons and of etcd's image
  when: __upgrade_checks.reachable and 'addon_records' in __upgrade_checks.steps
  postboot.k8s.kubeadm_config:
    _options: ["{{ postboot_connection }}", "{{ __upgrade_checks.steps.addon_records }}"]
    _step: upgrade/addon_records
  register: __upgrade_addon_records

- name: The kubelet's configuration
  when: __upgrade_checks.reachable and 'kubelet' in __upgrade_checks.steps
  postboot.k8s.kubelet_config:
    _options: ["{{ postboot_connection }}", "{{ __upgrade_checks.steps.kubelet }}"]
    _step: upgrade/kubelet
  register: __upgrade_kubelet

- name: RBAC
  when: __upgrade_checks.reachable and 'rbac' in __upgrade_checks.steps
  postboot.k8s.cluster_rbac:
    _options: ["{{ postboot_connection }}", "{{ __upgrade_checks.steps.rbac }}"]
    _step: upgrade/rbac
  register: __upgrade_rbac

- name: Kube-proxy
  when: __upgrade_checks.reachable and 'kube_proxy' in __upgrade_checks.steps
  postboot.k8s.kube_proxy_state:
    _options: ["{{ postboot_connection }}", "{{ __upgrade_checks.steps.kube_proxy }}"]
    _step: upgrade/kube_proxy
  register: __upgrade_kube_proxy

- name: CoreDNS
  when: __upgrade_checks.reachable and 'coredns' in __upgrade_checks.steps
  postboot.k8s.coredns:
    _options: ["{{ postboot_connection }}", "{{ __upgrade_checks.steps.coredns }}"]
    _step: upgrade/coredns
  register: __upgrade_coredns

- name: Sum up, for AWX too
  postboot.k8s._summary:
    role: upgrade
  register: __upgrade_summary

- name: Summary
  ansible.builtin.debug:
    msg: "{{ __upgrade_summary.lines }}"

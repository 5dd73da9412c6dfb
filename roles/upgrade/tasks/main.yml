---
- name: Check the cluster, and work out the steps
  postboot.k8s._upgrade_steps:
    _options: ["{{ __postboot_connection }}"]
    kubernetes_version: "{{ upgrade_kubernetes_version }}"
    phase: "{{ upgrade_phase }}"
    skip: "{{ upgrade_skip }}"
    image_repository: "{{ upgrade_image_repository }}"
    coredns_version: "{{ upgrade_coredns_version }}"
    kubeadm: "{{ upgrade_kubeadm }}"
  register: __upgrade_checks

- name: Start with no results
  ansible.builtin.set_fact:
    __upgrade_kubeadm: {}
    __upgrade_addon_records: {}
    __upgrade_kubelet: {}
    __upgrade_rbac: {}
    __upgrade_kube_proxy: {}
    __upgrade_coredns: {}

# The first write, because its own checks of feature gates and of the conversion may still refuse.
- name: Kubeadm's configuration
  when: __upgrade_summary.stats.reachable and 'kubeadm' in __upgrade_checks.steps
  postboot.k8s.kubeadm_config:
    _options: ["{{ __postboot_connection }}", "{{ __upgrade_checks.steps.kubeadm }}"]
    _planned: "{{ __upgrade_summary.planned }}"
  register: __upgrade_kubeadm

- name: Its records of the add-ons and of etcd's image
  when: __upgrade_summary.stats.reachable and 'addon_records' in __upgrade_checks.steps
  postboot.k8s.kubeadm_config:
    _options: ["{{ __postboot_connection }}", "{{ __upgrade_checks.steps.addon_records }}"]
    _planned: "{{ __upgrade_summary.planned }}"
  register: __upgrade_addon_records

- name: The kubelet's configuration
  when: __upgrade_summary.stats.reachable and 'kubelet' in __upgrade_checks.steps
  postboot.k8s.kubelet_config:
    _options: ["{{ __postboot_connection }}", "{{ __upgrade_checks.steps.kubelet }}"]
    _planned: "{{ __upgrade_summary.planned }}"
  register: __upgrade_kubelet

- name: RBAC
  when: __upgrade_summary.stats.reachable and 'rbac' in __upgrade_checks.steps
  postboot.k8s.cluster_rbac:
    _options: ["{{ __postboot_connection }}", "{{ __upgrade_checks.steps.rbac }}"]
    _planned: "{{ __upgrade_summary.planned }}"
  register: __upgrade_rbac

- name: Kube-proxy
  when: __upgrade_summary.stats.reachable and 'kube_proxy' in __upgrade_checks.steps
  postboot.k8s.kube_proxy_state:
    _options: ["{{ __postboot_connection }}", "{{ __upgrade_checks.steps.kube_proxy }}"]
    _planned: "{{ __upgrade_summary.planned }}"
  register: __upgrade_kube_proxy

- name: CoreDNS
  when: __upgrade_summary.stats.reachable and 'coredns' in __upgrade_checks.steps
  postboot.k8s.coredns:
    _options: ["{{ __postboot_connection }}", "{{ __upgrade_checks.steps.coredns }}"]
    _planned: "{{ __upgrade_summary.planned }}"
  register: __upgrade_coredns

- name: Summary
  ansible.builtin.debug:
    msg: "{{ __upgrade_summary.lines }}"

- name: Hand the summary to AWX
  ansible.builtin.set_stats:
    data:
      postboot_upgrade: "{{ {inventory_hostname: __upgrade_summary.stats} }}"

---
# No filter and no test is used here: each task's fork would load Ansible's whole set of them anew.
- name: Check the variables
  tags: [always]
  postboot.k8s._post_bootstrap_input:
    connection: "{{ postboot_connection }}"
    parts:
      kubeadm: "{{ post_bootstrap_kubeadm }}"
      kubelet: "{{ post_bootstrap_kubelet }}"
      rbac: "{{ post_bootstrap_rbac }}"
      kube_proxy: "{{ post_bootstrap_kube_proxy }}"
      addons: "{{ post_bootstrap_addons }}"
      aws_node: "{{ post_bootstrap_aws_node }}"
      network_plugin: "{{ post_bootstrap_network_plugin }}"
      coredns: "{{ post_bootstrap_coredns }}"
  register: __post_bootstrap_input

- name: Kubeadm's configuration
  tags: [post_bootstrap_kubeadm, kubeadm]
  when: post_bootstrap_kubeadm != none
  postboot.k8s.kubeadm_config:
    _options: ["{{ postboot_connection }}", "{{ post_bootstrap_kubeadm }}"]
    _step: post_bootstrap/kubeadm
  register: __post_bootstrap_kubeadm

- name: The kubelet's configuration
  tags: [post_bootstrap_kubelet, kubelet]
  when: post_bootstrap_kubelet != none
  postboot.k8s.kubelet_config:
    _options: ["{{ postboot_connection }}", "{{ post_bootstrap_kubelet }}"]
    _step: post_bootstrap/kubelet
  register: __post_bootstrap_kubelet

- name: RBAC
  tags: [post_bootstrap_rbac, rbac]
  when: post_bootstrap_rbac != none
  postboot.k8s.cluster_rbac:
    _options: ["{{ postboot_connection }}", "{{ post_bootstrap_rbac }}"]
    _step: post_bootstrap/rbac
  register: __post_bootstrap_rbac

# Add-ons and most network plugins reach the API server through it.
- name: Kube-proxy
  tags: [post_bootstrap_kube_proxy, kube_proxy]
  when: post_bootstrap_kube_proxy != none and post_bootstrap_kube_proxy.get('state') != 'absent'
  postboot.k8s.kube_proxy_state:
    _options: ["{{ postboot_connection }}", "{{ post_bootstrap_kube_proxy }}"]
    _step: post_bootstrap/kube_proxy
  register: __post_bootstrap_kube_proxy

# The loops count, because Ansible would print an item, and a definition may hold a Secret.
- name: Add-ons
  tags: [post_bootstrap_addons, addons]
  postboot.k8s.addon:
    _options: ["{{ postboot_connection }}", "{{ post_bootstrap_addons[__post_bootstrap_index] }}"]
    _step: post_bootstrap/addons
  loop: "{{ __post_bootstrap_input.addon_indexes }}"
  loop_control:
    loop_var: __post_bootstrap_index
    label: "{{ post_bootstrap_addons[__post_bootstrap_index].name }}"
  register: __post_bootstrap_addons

- name: AWS VPC CNI
  tags: [post_bootstrap_aws_node, aws_node]
  when: post_bootstrap_aws_node != none
  postboot.k8s.aws_node_cni:
    _options: ["{{ postboot_connection }}", "{{ post_bootstrap_aws_node }}"]
    _step: post_bootstrap/aws_node
  register: __post_bootstrap_aws_node

- name: Network plugin
  tags: [post_bootstrap_network_plugin, network_plugin]
  when: post_bootstrap_network_plugin != none
  postboot.k8s.network_plugin:
    _options: ["{{ postboot_connection }}", "{{ post_bootstrap_network_plugin }}"]
    _step: post_bootstrap/network_plugin
  register: __post_bootstrap_network_plugin

- name: Kube-proxy, once it is replaced
  tags: [post_bootstrap_kube_proxy, kube_proxy]
  when: post_bootstrap_kube_proxy != none and post_bootstrap_kube_proxy.get('state') == 'absent'
  postboot.k8s.kube_proxy_state:
    _options: ["{{ postboot_connection }}", "{{ post_bootstrap_kube_proxy }}"]
    _step: post_bootstrap/kube_proxy_removal
  register: __post_bootstrap_kube_proxy_removal

- name: CoreDNS
  tags: [post_bootstrap_coredns, coredns]
  when: post_bootstrap_coredns != none
  postboot.k8s.coredns:
    _options: ["{{ postboot_connection }}", "{{ post_bootstrap_coredns }}"]
    _step: post_bootstrap/coredns
  register: __post_bootstrap_coredns

- name: Add-ons that needed the network
  tags: [post_bootstrap_addons, addons]
  when:
    - not ansible_check_mode
    - __post_bootstrap_addons.results[__post_bootstrap_index].get('deferred', []) != []
  postboot.k8s.addon:
    _options: ["{{ postboot_connection }}", "{{ post_bootstrap_addons[__post_bootstrap_index] }}"]
    _step: post_bootstrap/late_addons
  loop: "{{ __post_bootstrap_input.addon_indexes }}"
  loop_control:
    loop_var: __post_bootstrap_index
    label: "{{ post_bootstrap_addons[__post_bootstrap_index].name }}"
  register: __post_bootstrap_late_addons

- name: Sum up, for AWX too
  tags: [always]
  postboot.k8s._summary:
    role: post_bootstrap
  register: __post_bootstrap_summary

- name: Summary
  tags: [always]
  ansible.builtin.debug:
    msg: "{{ __post_bootstrap_summary.lines }}"

---
- name: Verify
  hosts: clusters
  gather_facts: false
  module_defaults:
    group/postboot.k8s.cluster:
      kubeconfig: "{{ postboot_connection.kubeconfig }}"
  tasks:
    - name: Both zones are forwarded
      postboot.k8s.coredns:
      check_mode: true
      register: coredns
      failed_when: coredns.corefile.count('forward . 192.0.2.53') != 2

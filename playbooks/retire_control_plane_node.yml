---
- name: Retire a control-plane node
  hosts: "{{ postboot_hosts | default('clusters' if 'clusters' in groups else 'localhost') }}"
  connection: local
  gather_facts: false
  roles:
    - postboot.k8s.retire_control_plane_node

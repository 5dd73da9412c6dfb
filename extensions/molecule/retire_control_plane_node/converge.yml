---
- name: Retire the node of etcd's leader
  hosts: lab
  gather_facts: false
  roles:
    - role: postboot.k8s.retire_control_plane_node
      retire_control_plane_node_name: cp-1
      retire_control_plane_node_etcd: "{{ lookup('ansible.builtin.file', lab_folder ~ '/etcd.json') | from_json }}"
      retire_control_plane_node_delete_node: true

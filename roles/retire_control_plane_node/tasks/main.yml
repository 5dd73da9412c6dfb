---
- name: Refuse to retire a node of each of several clusters
  when: ansible_play_hosts_all | length > 1
  ansible.builtin.fail:
    msg: A node belongs to one cluster, and this play has several. Choose one with --limit or postboot_hosts.

- name: Check that the control plane can do without the node
  postboot.k8s._retirement:
    _options: "{{ __retire_control_plane_node_options }}"
    name: "{{ retire_control_plane_node_name }}"
  register: __retire_control_plane_node_before

- name: Move etcd's leadership, and remove the member and kubeadm's record of it
  when: __retire_control_plane_node_before.reachable and __retire_control_plane_node_before.has_stacked_etcd
  postboot.k8s.etcd_member:
    _options: "{{ __retire_control_plane_node_options + [{'on_unreachable': 'fail'}] }}"
    state: absent
    name: "{{ retire_control_plane_node_name }}"
  register: __retire_control_plane_node_member

# A load balancer needs a moment to drop the API server that has just lost its etcd.
- name: Check that the other nodes are still healthy, and delete the Node if asked
  when: __retire_control_plane_node_before.reachable
  postboot.k8s._retirement:
    _options: "{{ __retire_control_plane_node_options + [{'on_unreachable': 'fail'}] }}"
    name: "{{ retire_control_plane_node_name }}"
    must_stay_healthy: "{{ __retire_control_plane_node_before.healthy_nodes }}"
    delete_node: "{{ retire_control_plane_node_delete_node }}"
  register: __retire_control_plane_node_after
  until: __retire_control_plane_node_after is not failed or ansible_check_mode
  retries: "{{ retire_control_plane_node_retries }}"
  delay: 5

- name: Sum up, for AWX too
  postboot.k8s._summary:
    role: retire_control_plane_node
  register: __retire_control_plane_node_summary

- name: Summary
  ansible.builtin.debug:
    msg: "{{ __retire_control_plane_node_summary.lines }}"

---
__retire_control_plane_node_options: ["{{ __postboot_connection }}", "{{ retire_control_plane_node_etcd }}"]
__retire_control_plane_node_results:
  before: "{{ __retire_control_plane_node_before }}"
  etcd: "{{ __retire_control_plane_node_member }}"
  after: "{{ __retire_control_plane_node_after }}"
__retire_control_plane_node_summary: "{{ __retire_control_plane_node_results | postboot.k8s._summary }}"

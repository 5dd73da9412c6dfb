---
__retire_control_plane_node_options: ["{{ postboot_connection }}", "{{ retire_control_plane_node_etcd }}"]
__retire_control_plane_node_steps:
  before: before
  member: etcd
  after: after

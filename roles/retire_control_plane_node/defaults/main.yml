---
retire_control_plane_node_etcd: {}
retire_control_plane_node_delete_node: false
retire_control_plane_node_retries: 12

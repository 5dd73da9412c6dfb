---
upgrade_phase: prepare
upgrade_skip: []
upgrade_image_repository: ""
upgrade_coredns_version: ""
upgrade_kubeadm: {}

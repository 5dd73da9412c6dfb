---
# The job of kubernetes_core.yml, as variables of post_bootstrap.
postboot_connection:
  kubeconfig: "{{ kubeconfig }}"
  wait: false

post_bootstrap_kube_proxy:
  image: mirror.example.test:5000/kube-proxy:v1.34.3
  mode: nftables

post_bootstrap_kubeadm:
  kubernetes_version: v1.34.3
  api_server:
    extra_args: {audit-log-maxage: 30}

post_bootstrap_coredns:
  image_repository: mirror.example.test:5000/coredns
  version: v1.12.1

post_bootstrap_aws_node:
  security_groups: [sg-0123456789abcdef0]
  eni_configs:
    - {name: us-west-2a, subnet: subnet-0aaaaaaaaaaaaaaaa}
    - {name: us-west-2b, subnet: subnet-0bbbbbbbbbbbbbbbb}
    - {name: us-west-2c, subnet: subnet-0cccccccccccccccc}

post_bootstrap_network_plugin:
  name: calico
  src: "{{ calico_manifest }}"
  image_registry: mirror.example.test:5000
  pod_cidr: "{{ pod_cidr }}"
  # No real cluster wants it beside the VPC CNI.
  ignore_checks: [other_plugin]

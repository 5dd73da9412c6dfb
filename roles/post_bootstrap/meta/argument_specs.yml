---
argument_specs:
  main:
    short_description: Bring a cluster to a declared state, in a safe order
    version_added: 1.0.0
    author: postboot.k8s authors (@postboot)
    description:
      - Each variable holds the options of one module. A part that is not set is left alone, and an empty dictionary
        runs it with its defaults.
      - The order is kubeadm, kubelet, RBAC, a kube-proxy that stays, add-ons, aws-node, the network plugin, a kube-proxy
        that goes, and CoreDNS. In check mode, each part plans as if the earlier ones had been carried out.
      - All options are checked, and two variables that disagree are refused, before the first write.
      - Each part has two tags, as in C(post_bootstrap_coredns) and C(coredns).
      - The summary goes to C(set_stats) as C(postboot_post_bootstrap), with one entry for each host.
    options:
      postboot_connection:
        description: The options that all modules share, such as C(kubeconfig). A play with several hosts requires it.
        type: dict
      post_bootstrap_kubeadm:
        description: The options of M(postboot.k8s.kubeadm_config).
        type: dict
      post_bootstrap_kubelet:
        description: The options of M(postboot.k8s.kubelet_config).
        type: dict
      post_bootstrap_rbac:
        description: The options of M(postboot.k8s.cluster_rbac).
        type: dict
      post_bootstrap_addons:
        description: The options of M(postboot.k8s.addon), for each add-on in order.
        type: list
        elements: dict
        default: []
      post_bootstrap_aws_node:
        description: The options of M(postboot.k8s.aws_node_cni).
        type: dict
      post_bootstrap_network_plugin:
        description: The options of M(postboot.k8s.network_plugin).
        type: dict
      post_bootstrap_kube_proxy:
        description: The options of M(postboot.k8s.kube_proxy_state).
        type: dict
      post_bootstrap_coredns:
        description: The options of M(postboot.k8s.coredns).
        type: dict

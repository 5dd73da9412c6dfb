---
- name: Converge the kubeadm example, with a network plugin that needs no download
  hosts: lab
  gather_facts: false
  vars_files: [../../../examples/kubeadm.yml]
  roles:
    - role: postboot.k8s.post_bootstrap
      post_bootstrap_network_plugin:
        name: custom
        src: "{{ checkout }}/examples/bridge-network.yml"

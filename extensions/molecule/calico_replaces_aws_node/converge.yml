---
- name: Converge the example
  hosts: lab
  gather_facts: false
  vars:
    example: "{{ lookup('ansible.builtin.file', checkout ~ '/examples/calico-replaces-aws-node.yml') | from_yaml }}"
    manifest: {src: "{{ upstream }}/calico/v3.32.1/calico.yaml"}
    post_bootstrap_network_plugin: "{{ example.post_bootstrap_network_plugin | combine(manifest) }}"
    post_bootstrap_aws_node: "{{ example.post_bootstrap_aws_node }}"
  roles:
    - postboot.k8s.post_bootstrap

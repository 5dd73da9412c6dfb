---
- name: Converge the example
  hosts: lab
  gather_facts: false
  vars:
    example: "{{ lookup('ansible.builtin.file', checkout ~ '/examples/cilium-replaces-kube-proxy.yml') | from_yaml }}"
    chart: {src: "{{ lab_folder }}/cilium-1.20.0.tgz"}
    post_bootstrap_network_plugin: "{{ example.post_bootstrap_network_plugin | combine(chart) }}"
    post_bootstrap_kube_proxy: "{{ example.post_bootstrap_kube_proxy }}"
  environment:
    PATH: "{{ lab_folder }}/bin:{{ lookup('ansible.builtin.env', 'PATH') }}"
  roles:
    - postboot.k8s.post_bootstrap

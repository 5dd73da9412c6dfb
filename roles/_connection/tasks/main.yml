---
- name: Refuse to send several hosts to one default cluster
  tags: [always]
  when:
    - ansible_play_hosts_all != [inventory_hostname]
    - postboot_connection is not mapping or postboot_connection.keys() | intersect(naming_a_cluster) | length == 0
  vars:
    naming_a_cluster: [kubeconfig, context, host, kubeconfig_secret, in_cluster]
  ansible.builtin.fail:
    msg: >-
      One inventory host is one cluster, and this play has several. Give {{ inventory_hostname }} a
      postboot_connection that names its cluster, with one of {{ naming_a_cluster | join(', ') }}.

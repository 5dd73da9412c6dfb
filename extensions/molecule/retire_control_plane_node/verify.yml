---
- name: Verify
  hosts: lab
  gather_facts: false
  vars:
    etcd: "{{ lookup('ansible.builtin.file', lab_folder ~ '/etcd.json') | from_json }}"
  tasks:
    - name: The other members go on
      postboot.k8s.etcd_info:
        kubeconfig: "{{ postboot_connection.kubeconfig }}"
        etcd_endpoints: "{{ etcd.etcd_endpoints }}"
        etcd_ca_cert: "{{ etcd.etcd_ca_cert }}"
        etcd_ca_key: "{{ etcd.etcd_ca_key }}"
      register: left
      failed_when: not left.healthy or left.members | map(attribute='name') | list != ['cp-2', 'cp-3']

    - name: The Node is gone
      ansible.builtin.command: "{{ kubectl }} get nodes -o name"
      changed_when: false
      register: listed
      failed_when: listed.stdout_lines != ['node/cp-2', 'node/cp-3']

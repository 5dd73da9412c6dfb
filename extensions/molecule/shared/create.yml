---
- name: Create
  hosts: lab
  gather_facts: false
  tasks:
    - name: Start etcd and kube-apiserver
      ansible.builtin.command:
        argv:
          - "{{ ansible_playbook_python }}"
          - -m
          - lab
          - start
          - "{{ lab_folder }}"
          - --state={{ lookup('ansible.builtin.env', 'POSTBOOT_LAB_STATE') or 'kubeadm' }}
        chdir: "{{ checkout }}/tests"
      changed_when: true

---
- name: Refuse to merge nothing
  when: not audit_reports and not query('ansible.builtin.varnames', '^postboot_audit_report_')
  ansible.builtin.fail:
    msg: There is no report to merge. List files in audit_reports, or run the audit with audit_publish in an earlier job.

- name: Merge the reports
  vars:
    __audit_artifacts: "{{ query('ansible.builtin.varnames', '^postboot_audit_report_') }}"
    __audit_paths: "{{ audit_reports | map('expanduser') | map('realpath') | list }}"
  ansible.builtin.set_fact:
    __audit_report: >-
      {{ {} | postboot.k8s._audit_report(dict(
           (__audit_artifacts | zip(query('ansible.builtin.vars', *__audit_artifacts) | map('b64decode')) | list)
           + (__audit_paths | zip(query('ansible.builtin.file', *__audit_paths)) | list))) }}

- name: Deliver the report
  ansible.builtin.import_tasks: deliver.yml

- name: Fail where a cluster has what audit_fail_on names
  when: __audit_found | length > 0
  vars:
    __audit_found: "{{ __audit_report.clusters | selectattr('status', 'in', __audit_failing[audit_fail_on]) | list }}"
  ansible.builtin.fail:
    msg: "See the report on: {{ __audit_found | map(attribute='name') | join(', ') }}"

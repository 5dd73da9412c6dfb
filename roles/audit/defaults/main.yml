---
audit_target_version: null
audit_ignore_findings: []
audit_certificate_warning_days: 30
audit_etcd: {}
audit_kubelets: false
audit_max_checked_nodes: 100
audit_node_certificates: false
audit_fail_on: never
audit_report_dir: audit-report
audit_report_host: localhost
audit_publish: false
audit_reports: []

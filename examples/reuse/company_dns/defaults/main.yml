---
company_dns_servers: [192.0.2.53]
company_dns_zones: [corp.example]

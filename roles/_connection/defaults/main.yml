---
postboot_connection: {}  # noqa: var-naming[no-role-prefix]

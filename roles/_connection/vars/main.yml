---
__postboot_connection: "{{ postboot_connection | default({}, true) }}"  # noqa: var-naming[no-role-prefix]

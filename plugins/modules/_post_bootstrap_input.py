# Copyright (c) the postboot.k8s authors
# GNU General Public License v3.0 or later (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _post_bootstrap_input
short_description: Private to the role post_bootstrap
version_added: 1.0.0
author: postboot.k8s authors (@postboot)
description:
  - Checks the options of every part, and that they agree, before the first part writes. It runs on the controller.
options:
  parts:
    description: The role's variables, without their prefix.
    type: dict
    required: true
  connection:
    description: The common options.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Use the role
  ansible.builtin.import_role:
    name: postboot.k8s.post_bootstrap
"""

RETURN = r"""#"""

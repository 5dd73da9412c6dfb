---
scenario:
  test_sequence: [create, prepare, check, converge, idempotence, verify, destroy]

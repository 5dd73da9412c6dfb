"""Seeded random JSON data, rich in the text that YAML takes for something else."""

AWKWARD_TEXT = (
    *("y", "n", "on", "Off", "null", "~", "", "1e3", "0o17", "017", "0x1F", "1_000", "1:30", "+1", ".5", "1.30"),
    *("2024-01-01", "=", "<<", ".inf", "-", "a: b", "a #b", "#a", "*a", "&a", "!a", "{{ a }}", "[a]", "'", '"', "\\"),
    *(" a", "a ", "a\n", "a\nb", "a\n\n", " a\nb", "a \nb", "\n", "a\tb", "a\r\nb", "é", "\u2028", "\x85", "---"),
)


def random_value(chance, depth=3, nulls=True):
    kind = chance.randrange(5 if depth else 3)
    if kind == 3:
        return [random_value(chance, depth - 1, nulls) for _ in range(chance.randrange(4))]
    if kind == 4:
        return random_mapping(chance, depth, nulls)
    return chance.choice(AWKWARD_TEXT if kind else [True, False, 0, 1, -7, 2**40, 0.5, 1e-7, *[None] * nulls])


def random_mapping(chance, depth=3, nulls=True):
    keys = chance.sample(["a", "b", "c", chance.choice(AWKWARD_TEXT)], chance.randrange(5))
    return {key: random_value(chance, depth - 1, nulls) for key in keys}

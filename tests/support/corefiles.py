"""Corefiles for tests: a typical one of any age, and seeded random ones."""

OLD = """\
# Managed by the platform team
.:53 {
    errors
    health
    kubernetes cluster.local in-addr.arpa ip6.arpa {
       pods insecure   # for an old chart
       upstream
       resyncperiod 5m
       fallthrough in-addr.arpa ip6.arpa
    }
    prometheus :9153
    proxy . /etc/resolv.conf
    cache 30
    reload
    loadbalance
}
"""
_PLUGINS = (
    ("errors",),
    ("health",),
    ("health :8080", "lameduck 1s"),
    ("kubernetes cluster.local", "upstream", "pods insecure", "resyncperiod 1m", "endpoint a b", "transfer to *"),
    ("proxy . 192.0.2.1", "spray", "policy least_conn", "protocol force_tcp", "except a.example"),
    ("cache 30",),
    ('log . "{remote} # \\"{name}\\""',),
    ("unheard_of {$VARIABLE}", "inner {", "deeper 1", "}"),
)


def random_corefile(random):
    """Valid for CoreDNS 1.1, in an untidy layout, with a number in each comment."""
    newline = random.choice(["\n", "\n", "\r\n"])

    def comment():
        return f"# note {random.randrange(10**9)} {{ é"

    def line(text):
        above = random.choice(["", "", "", newline, f"  {comment()}{newline}"])
        trail = random.choice(["", "", " ", f" {comment()}"])
        return above + random.choice(["", "  ", "\t", "      "]) + text + trail + newline

    text = ""
    for key in random.sample([".:53", "a.example", "b.example:53 c.example:53"], random.randint(1, 3)):
        text += line(f"{key} {{")
        chosen = {plugin[0].split()[0]: plugin for plugin in random.sample(_PLUGINS, random.randint(0, len(_PLUGINS)))}
        for head, *options in chosen.values():
            if "}" not in options:
                options = random.sample(options, random.randint(0, len(options)))
            text += "".join(map(line, [f"{head} {{", *options, "}"] if options else [head]))
        text += line("}")
    return text if random.random() < 0.8 else text.rstrip()

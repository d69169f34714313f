"""The variables that a program in the box gets."""

from collections.abc import Mapping, Sequence

from gatelist.policy.confinement import Sieve, sifted

# With either, a command could answer its own asks.
GATE_SECRETS = ("GATELIST_WEB_TOKEN", "GATELIST_DATABASE_URL")
_PROXIES = ("http_proxy", "https_proxy", "all_proxy")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def sifted_variables(variables: Mapping[str, str], sieves: Sequence[Sieve]) -> dict[str, str]:
    return {
        name: value
        for name, value in variables.items()
        if name not in GATE_SECRETS and not sifted(name, sieves)
    }


def proxy_variables(port: int, hosts: Sequence[Sieve]) -> dict[str, str]:
    """Loopback is the box's own. A listed name for it goes to the proxy, which tries both."""
    variables = dict.fromkeys(_PROXIES, f"http://127.0.0.1:{port}")
    variables["no_proxy"] = ",".join(name for name in _LOOPBACK if sifted(name, hosts))
    upper = {name.upper(): value for name, value in variables.items()}
    return {**variables, **upper, "NODE_USE_ENV_PROXY": "1"}

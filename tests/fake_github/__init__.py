"""One stateful GitHub for every test, the demo and the benchmarks, over real HTTP on loopback."""

from tests.fake_github.server import FakeGitHub, Fault

__all__ = ["FakeGitHub", "Fault"]

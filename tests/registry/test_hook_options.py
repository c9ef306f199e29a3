import treekit
from treekit.registry.plugins import Registry


def test_pluggys_specname_and_optionalhook_are_no_problems():
    class Plugin:
        @treekit.hookimpl(specname="treekit_presets")
        def treekit_more_presets(self):
            return {"stump": {"max_depth": 1}}

        @treekit.hookimpl(optionalhook=True)
        def treekit_hook_of_a_later_version(self):
            return {}

    registry = Registry()
    registry.add(Plugin, "mine")
    assert (list(registry.entries["preset"]), registry.problems) == (["stump"], [])

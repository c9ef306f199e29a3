import contextlib
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treekit
from treekit.registry import STRATEGY_KINDS, registry, specs

SCALE = int(os.environ.get("TREEKIT_FUZZ_SCALE", "1"))
seeded = settings(max_examples=300 * SCALE, derandomize=True, deadline=None, database=None)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8)
literals = st.recursive(
    scalars,
    lambda inner: st.tuples(inner, inner) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=5,
)


@seeded
@given(st.dictionaries(st.sampled_from(["a", "b_2", "größe"]), literals))
def test_what_is_written_is_read_back(parameters):
    assert specs.parse(specs.write("name", parameters)) == ("name", parameters)


@seeded
@given(
    st.text(max_size=30)
    | st.lists(st.sampled_from([*"()[]{},=:'\"-.*\\\n\0 1", "ccp(", "alpha=", "1e999", "None", "1j"]), max_size=12).map(
        "".join
    )
)
def test_any_text_is_a_spec_or_a_config_error(text):
    with contextlib.suppress(treekit.ConfigError):
        assert isinstance(treekit.Algorithm(pruner=text).pruner[0], treekit.Pruner)


@seeded
@given(st.data(), literals)
def test_any_literal_for_any_parameter_is_taken_or_a_config_error(data, value):
    kind = data.draw(st.sampled_from(STRATEGY_KINDS))
    entry = data.draw(st.sampled_from([one for one in registry().entries[kind].values() if one.package == "treekit"]))
    name = data.draw(st.sampled_from([field.alias for field in entry.value.__attrs_attrs__] or ["none"]))
    with contextlib.suppress(treekit.ConfigError):
        algorithm = treekit.Algorithm(**{kind: specs.write(entry.name, {name: value})})
        assert treekit.Algorithm(**algorithm.spec) == algorithm


def test_a_spec_runs_no_code(tmp_path):
    for spec in f"ccp(alpha=open({str(tmp_path / 'made')!r}, 'w'))", f"open({str(tmp_path / 'made')!r}, 'w')":
        with pytest.raises(treekit.ConfigError):
            treekit.Algorithm(pruner=spec)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "value",
    ["[" * 11 + "]" * 11, "[" * 9000 + "]" * 9000, "-" * 90_000 + "1", "1+" * 40_000 + "1", "9" * 9000, " " * 200_000],
    ids=len,
)
def test_a_huge_or_deeply_nested_spec_is_refused(value):
    with pytest.raises(treekit.ConfigError) as raised:
        specs.parse(f"ccp(alpha={value})")
    assert len(str(raised.value)) < 500

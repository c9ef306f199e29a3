import pickle

import numpy as np

import treekit


def test_a_tree_of_depth_5000_prints_exports_pickles_and_saves(tmp_path):
    X, y = {"x": np.arange(5001)}, np.arange(5001) % 2
    model = treekit.Algorithm().fit(X, y)
    assert model.depth == 5000
    for view in model.to_text, model.to_dot, model.to_svg, model.to_html:
        assert "max_depth=5000 shows them all" in view()
        assert len(view()) < 100_000
        assert 10 * model.n_nodes < len(view(5000)) < 1000 * model.n_nodes
    assert [len(rule.conditions) for rule in model.rules()] == [1] * 5001
    assert len(model.to_sql("t")) < 300 * model.n_nodes
    assert max(len(model.explain([x]).steps) for x in (0, 5000)) == 5001
    model.save(tmp_path / "tree.json")
    for again in treekit.load(tmp_path / "tree.json"), pickle.loads(pickle.dumps(model)):
        assert (again.predict(X) == y).all()

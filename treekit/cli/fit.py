"""`treekit fit`."""

from typing import Annotated

import attrs
import typer

from treekit.cli import report
from treekit.cli.choices import Choices
from treekit.cli.console import say, write, write_json
from treekit.cli.inputs import Roles, TrainingFile
from treekit.cli.options import Json, Plugins, load_plugins, option, options_under
from treekit.cli.output import check_destination, save
from treekit.cli.reading import DataFile, Layout, point_out_unseen
from treekit.cli.saved import Labels
from treekit.cli.scores import Scores, Truth, cross_validate, cross_validate_by, deal, score_by
from treekit.cli.spelling import respell_view
from treekit.data import summarize
from treekit.data.identifiers import identifiers, point_out
from treekit.export.words import amount
from treekit.metrics import default_metric
from treekit.model import Model
from treekit.model.rows import dataset_of
from treekit.progress import working
from treekit.registry.strategy import task_named

scoring = options_under("Scores")


@attrs.frozen(kw_only=True)
class Scoring:
    cv: Annotated[int | None, scoring("FOLDS", "Cross-validate the whole fit, pruning included.", min=2)] = None
    test: Annotated[str | None, scoring("FILE", "Score the tree on this file, which is read as DATA is.")] = None
    test_skip: Annotated[list[int] | None, scoring("LINE", "As --skip, for the test file.")] = None
    test_sheet: Annotated[str | None, scoring("NAME", "The test file's sheet, if it is not that of --sheet.")] = None


def fit(
    data: DataFile,
    roles: Roles,
    scored: Scoring,
    choices: Choices,
    layout: Layout,
    out: Annotated[str | None, option("FILE", "Save the tree as JSON, for predict and show.", "--out", "-o")] = None,
    show_depth: Annotated[int | None, option("N", "Print the tree down to this depth.", min=0)] = None,
    json: Json = False,
    quiet: Annotated[bool, option(None, "Do not describe the data.", "--quiet", "-q")] = False,
    threads: Annotated[int, option("N", "The tree is the same for any number.")] = 1,
    plugins: Plugins = None,
) -> None:
    """Fit a tree, and print it with its size and its scores.

    Examples:
      treekit fit iris.csv --target class
      treekit fit loans.xlsx --target repaid --ignore id --cv 10 --out tree.json
      treekit fit adult.data --target income --preset c45 --test adult.test
      treekit fit iris.csv --target class --criterion entropy --pruner 'ccp(se=0)'
    """
    if data == scored.test == "-":
        raise typer.BadParameter("DATA is standard input already", param_hint="--test")
    if out is not None:
        check_destination(out, [data, scored.test, layout.names, *(plugins or ())])
    load_plugins(plugins)
    training = TrainingFile.read(data, layout, roles, choices.algorithm().implied_task)
    dataset = training.data
    algorithm, columns = choices.algorithm(dataset.target.classes), summarize(dataset.table)
    if not quiet:
        say(*report.describe_data(training, columns))
    named = {dataset.table.features[at].name for at in identifiers(dataset.table)}  # `point_out` speaks of these
    say(*(report.identifier_warning(column) for column in columns if column.identifier and column.name not in named))

    # Whatever can be refused comes before the long work.
    test_layout = attrs.evolve(layout, skip=scored.test_skip, sheet=scored.test_sheet or layout.sheet)
    usual, test, labelled = dataset.target.task in ("classification", "regression"), None, None
    metric = None if usual or task_named(dataset.target.task).metric is None else default_metric(dataset.target.task)
    if scored.test is not None and usual:
        test = training.read_test(scored.test, test_layout)
    elif scored.test is not None:
        labels = Labels(weight=roles.weight, extra=roles.extra, drop_unlabelled=roles.drop_unlabelled)
        features = dataset.table.features_to_read
        labelled = labels.read(scored.test, test_layout, features, roles.target, dataset.target.classes)
    folds = deal(dataset, scored.cv, algorithm.seed) if scored.cv else []
    with working("Fitting"):
        model = algorithm.fit_encoded(dataset, threads=threads)
    point_out(dataset.table, lambda: model.predictor.tested_features)
    if model.n_leaves == 1:
        say(f"warning: {report.one_leaf_note(model)}")
    if model.rows_left_out:
        say(f"warning: {model.spec['missing']} left out {model.rows_left_out:,} of {amount(len(dataset), 'row')}")
    if out is not None:
        save(model, out)

    scores: dict[str, Scores] = {}
    if metric is not None:
        scores["training"] = score_by(metric, model, dataset)
        if folds:
            with working("Cross-validating", len(folds)) as advance:
                scores["cross_validation"] = cross_validate_by(metric, algorithm, dataset, folds, threads, advance)
        if labelled:
            point_out_unseen(labelled.X, model)
            scores["test"] = score_by(
                metric, model, dataset_of(model, labelled.X, labelled.y, **labelled.beside)[0], dataset
            )
    elif model.classes is not None or (usual and (model.predicted or model.n_outputs) == len(model.target_names)):
        truth = Truth.of(dataset)
        scores["training"] = truth.score(truth.predicted_by(model, dataset.table))
        if folds:
            with working("Cross-validating", len(folds)) as advance:
                scores["cross_validation"] = cross_validate(algorithm, dataset, folds, threads, advance)
        if test:
            X, truth = test
            point_out_unseen(X, model)
            scores["test"] = truth.score(truth.predicted_by(model, X))
    else:
        say(f"warning: the leaf {model.spec['leaf']} predicts something other than the target, so there are no scores")

    whole = str(model) if len(model.trees) > 1 or show_depth is None else model.members[0].to_text(show_depth)
    tree = respell_view(whole, model.depth, "--show-depth")
    if json:
        described = [attrs.asdict(column) for column in columns]
        write_json(_facts(model) | {"rows": len(dataset), "columns": described, "scores": scores, "tree": tree})
        return
    if not quiet:
        say("")
    lines = [*(report.describe_scores(scores, model.target_names) if scores else ()), *report.describe_findings(model)]
    write("\n".join([tree, "", *lines]) if lines else tree)


def _facts(model: Model) -> dict[str, object]:
    names = [feature.name for feature in model.features]
    return {
        "task": model.task,
        "targets": model.target_names,
        "classes": None if model.classes is None else model.classes.tolist(),
        "algorithm": dict(model.spec),
        "trees": len(model.trees),
        "gap": model.gap,
        "oob_score": model.oob_score if model.oob_score == model.oob_score else None,
        "leaves": model.n_leaves,
        "nodes": model.n_nodes,
        "depth": model.depth,
        "feature_importances": dict(zip(names, model.feature_importances.tolist(), strict=True)),
        "columns_left_out": model.columns_left_out,
        "rows_left_out": model.rows_left_out,
    }

"""ShapetaskMaze is Shapetask under other names."""

import numpy as np
import pandas as pd
import pytest

import shapegym as sg

PARAMS = {"alpha": 0.4, "beta": 5, "gamma": 0.5}


@pytest.mark.parametrize("arguments", [{}, {"bag_size": [2, 4], "feedback": True, "blocks": 2}])
def test_the_same_trials_scores_and_likelihoods(arguments, plain_python):
    plain, maze = (sg.make_task(name, **arguments) for name in ("Shapetask", "ShapetaskMaze"))
    shapes, cells = (sg.run(t, "seql3", subjects=2, params=PARAMS, seed=1) for t in (plain, maze))
    count = plain.n_actions
    assert (cells["stimulus"] == count * shapes["position"] + shapes["stimulus"]).all()
    assert (cells["compound"] == count * cells["stimulus"] + cells["action"]).all()
    pd.testing.assert_frame_equal(cells[["action", "reward"]], shapes[["action", "reward"]])
    # One answer is missed, and one row is lost.
    shapes, cells = (
        t.assign(action=t["action"].mask(t.index == 4)).drop(index=20) for t in (shapes, cells)
    )
    pd.testing.assert_frame_equal(sg.score(cells, maze), sg.score(shapes, plain))
    for view in plain.views():
        there = sg.make_agent("ql3", view=view)
        here = sg.make_agent("ql3", view="shape" if view == "stimulus" else view)
        np.testing.assert_allclose(
            sg.loglik(cells, maze, here, PARAMS), sg.loglik(shapes, plain, there, PARAMS)
        )


def test_nine_cells_and_27_compound_states():
    trials = sg.run(
        sg.make_task("ShapetaskMaze", trials=900), "ql3", params=PARAMS | {"beta": 0}, seed=0
    )
    assert set(trials["compound"]) == set(range(27))
    moves = set(zip(trials["stimulus"], trials["stimulus"][1:], strict=False))
    within = {(cell, cell + 3) for cell in range(6)}
    assert moves == within | {(cell, first) for cell in (6, 7, 8) for first in (0, 1, 2)}


def test_shapes_are_not_taken_for_cells():
    trials = sg.run("Shapetask", "ql3", seed=0)
    with pytest.raises(sg.ShapegymError, match="use the task Shapetask"):
        sg.score(trials, "ShapetaskMaze")

import gymnasium
import numpy as np
import pytest

from gridlens.core.errors import GridlensError
from gridlens.core.settings import parse
from gridlens.studies.choice import shipped_study
from gridlens.studies.scenarios import apply_edit, check_study, find_variants, walk
from gridlens.studies.settings import Study
from gridlens.trajectories.tasks import make_env


def amended(**changes):
    return parse(Study, shipped_study("memory").model_dump() | changes, "mine")


def frames_of(study, variant):
    return np.array([scene.frame for scene in walk(make_env(study), variant.seed, study.walk)])


def test_the_flip_gives_the_other_instructions_real_frames():
    study = shipped_study("memory")
    variants = {tuple(each.factors.values()): each for each in find_variants(study)}
    for target in ("key", "ball"):
        key, ball = variants["key", target], variants["ball", target]
        flipped = apply_edit(frames_of(study, key), study.edits["flipped"], study, key)
        assert np.array_equal(flipped, frames_of(study, ball))


def test_a_start_picks_layouts_of_a_task_whose_start_varies():
    study = amended(task="MiniGrid-MemoryS7-v0", start=[1, 3], facing="east")
    check_study(study, "mine")
    env = gymnasium.make(study.task).unwrapped
    for variant in find_variants(study):
        env.reset(seed=variant.seed)
        assert tuple(env.agent_pos) == (1, 3)
        assert env.grid.get(1, 2).type == variant.factors["instruction"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"edits": {"flipped": [[1, 2]], "decoy": [[0, 5]]}}, r"at \[2, 6\] of frame 0"),
        ({"facing": "west"}, "none has the study's `start` and `facing`"),
        (
            {"factors": {"instruction": {"cell": [1, 2], "values": ["key", "box"]}}},
            "give ball, key",
        ),
        ({"factors": {"instruction": {"cell": [9, 2], "values": ["key", "box"]}}}, "7×7 world"),
        ({"walk": ["forward"] * 4 + ["left", "forward"]}, "ends the episode at step 6"),
        ({"view_size": 5}, "outside a view of size 5"),
        ({"cue": "instructon"}, "did you mean 'instruction'"),
    ],
)
def test_a_study_that_does_not_fit_its_task_says_why(changes, cause):
    with pytest.raises(GridlensError, match=f"mine.*{cause}"):
        check_study(amended(**changes), "mine")

GROWN_IN_TRAINING = [
    *("norm_growth", "antipodal_pairs", "pc1_separates"),
    *("cooccurrence_similar", "exclusive_opposed"),
]


def test_an_untrained_model_and_a_dead_teleporter_fail_their_claims(project):
    project.configure(
        {
            "datasets": {"memory": {"episodes": 500}},
            "models": {"untrained": {"dataset": "memory", "steps": 0, "seeds": [0, 1, 2]}},
            "worlds": {"dead": {"builtin": "wormhole", "jump": 0, "seeds": [0], "routes": False}},
        }
    )
    project.run("claims")
    claims = project.table("claims.parquet").set_index(["subject", "claim"])
    model, world = claims.loc["untrained"], claims.loc["dead"]

    assert "holds" not in set(claims["verdict"])
    assert set(model.loc[GROWN_IN_TRAINING, "verdict"]) == {"fails"}
    assert set(model["interval"]) == {"95% interval over seeds"}
    # Such a model ignores the cue, so there is no flip for decoys to restore.
    assert model.loc["decoys_restore", "verdict"] == "inconclusive"
    assert "an effect under 0.1" in model.loc["decoys_restore", "reason"]
    assert world["verdict"].to_dict() == {"wormhole_fold": "fails", "wormhole_paths": "fails"}

"""Are opposed cues antipodal in the embedding?"""

import pandas as pd

from gridlens.core.seeds import generator
from gridlens.language.scores import of_variant
from gridlens.language.summaries import Findings, summarise
from gridlens.language.vocabulary import Vocabulary, cosines

RANDOM_WORDS = 20


def cue_geometry(vocabulary: Vocabulary, items: pd.DataFrame, seed: int) -> Findings:
    pairs = items.assign(opposite=of_variant(items, "flipped", ["cue"])["cue"])
    pairs = pairs.loc[pairs["variant"] == "original", ["group", "cue", "opposite"]]
    rows = []
    for group, *cues in dict.fromkeys((group, *sorted(cues)) for group, *cues in pairs.to_numpy()):
        vectors = vocabulary.vectors(cues)
        drawn = generator(seed, "cues", *cues).choice(vocabulary.apart_from(cues, 1), RANDOM_WORDS)
        unrelated = cosines(vocabulary.pool_vectors[drawn][:, None], vectors).mean()
        rows.append((group, " / ".join(cues), float(cosines(*vectors)), float(unrelated)))
    table = pd.DataFrame(rows, columns=["group", "item", "opposed", "random"])
    summary = summarise(
        table.melt(["group", "item"], var_name="pairing"), ["group", "pairing"], "value"
    )
    return Findings(
        {"cues": table, "cues_summary": summary},
        {"lm_cues_antipodal": table.rename(columns={"opposed": "value", "random": "control"})},
    )

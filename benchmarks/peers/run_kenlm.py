# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = ["kenlm>=0.3.0"]
# ///
"""KenLM's rows of the n-gram benchmarks. It has no build for Python 3.14."""

import json
import sys
from pathlib import Path

import kenlm
from timing import print_timing


def score_texts(arpa_path: str, text_path: str, output_path: str) -> None:
    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    model = kenlm.Model(arpa_path, config)
    texts = json.loads(Path(text_path).read_text(encoding="utf-8"))
    print_timing(lambda: list(map(model.score, texts)), 3)
    # KenLM sums in single precision, so the comparison sums its token scores here.
    scores = [sum(token[0] for token in model.full_scores(text)) for text in texts]
    Path(output_path).write_text(json.dumps(scores), encoding="utf-8")


if __name__ == "__main__":
    score_texts(*sys.argv[1:])

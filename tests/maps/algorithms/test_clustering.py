import numpy as np

from syntagma import maps
from tests.maps.samples import generate_rows


def test_clusters_recover_separated_groups():
    groups = np.arange(300) % 3
    rows = generate_rows(300) + 12 * np.eye(4)[groups]
    som = maps.learn(rows, groups, standardise=False)
    clusters = som.clusters[tuple(som.predict(rows).T)]
    assert len(set(zip(groups, clusters, strict=True))) == len(set(clusters)) == 3

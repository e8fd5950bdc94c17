"""Small generated texts with a known structure."""

import numpy as np

TOPICS = {
    "pets": "cat dog rabbit kitten puppy fur paws tail feeding stroking",
    "boats": "ship boat ferry sailing harbour anchor waves captain deck mast",
    "música": "piano violin flute melody chord concert tuning rhythm café naïve",
}
SWEDISH = dict(
    zip(
        ["cats", "dogs", "birds", "eat", "see", "chase", "fish", "bread", "apples", "mice"],
        ["katter", "hundar", "fåglar", "äter", "ser", "jagar", "fisk", "bröd", "äpplen", "möss"],
        strict=True,
    )
)


def generate_lines(count=300, seed=0):
    """Generate lines in which line `i` is about topic `i % 3`."""
    rng, topics = np.random.default_rng(seed), [text.split() for text in TOPICS.values()]
    return [" the ".join(rng.choice(topics[line % 3], 4)) for line in range(count)]


def generate_documents(count=60):
    return {f"d{index}": line for index, line in enumerate(generate_lines(count))}


def generate_pairs(count=200):
    rng = np.random.default_rng(0)
    sentences = [rng.choice(list(SWEDISH), 3, replace=False) for _ in range(count)]
    return [
        (" ".join(sentence), " ".join(SWEDISH[word] for word in sentence)) for sentence in sentences
    ]


def format_tsv(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def save_to_bytes(model, directory):
    model.save(directory / "saved.syn")
    return (directory / "saved.syn").read_bytes()

"""Reference implementations of the smoothing methods and of ARPA lookup, over dictionaries."""

import math
from collections import Counter, defaultdict


def count_ngrams(lines, order):
    """Count each symbol after each context."""
    counts = defaultdict(Counter)
    for line in lines:
        framed = ("<s>", *line, "</s>")
        for position in range(1, len(framed)):
            for start in range(max(0, position - order + 1), position + 1):
                counts[framed[start:position]][framed[position]] += 1
    return counts


def compute_log_probability(get_probability, line, order):
    framed = ("<s>", *line, "</s>")
    contexts = (
        framed[max(0, position - order + 1) : position] for position in range(1, len(framed))
    )
    return sum(math.log(get_probability(*pair)) for pair in zip(contexts, framed[1:], strict=True))


def count_frequencies(counts, length):
    return Counter(
        n for context in counts if len(context) == length for n in counts[context].values()
    )


def build_ppm(counts, alphabet):
    def get_probability(context, symbol):
        escapes, excluded = 1, set()
        for start in range(len(context) + 1):
            if observed := counts.get(context[start:]):
                total = sum(n for other, n in observed.items() if other not in excluded) + len(
                    observed
                )
                if symbol in observed:
                    return escapes * observed[symbol] / total
                escapes, excluded = escapes * len(observed) / total, excluded | set(observed)
        return escapes / (len(alphabet) - len(excluded))

    return get_probability


def build_backoff(counts, alphabet, discount):
    by_length = {length: count_frequencies(counts, length) for length in set(map(len, counts))}

    def get_probability(context, symbol):
        def get_lower(other):
            return get_probability(context[1:], other) if context else 1 / len(alphabet)

        if not (observed := counts.get(context)):
            return get_lower(symbol)
        retained = {other: discount(n, by_length[len(context)]) for other, n in observed.items()}
        total = observed.total() + (sum(retained.values()) == observed.total())
        if symbol in observed:
            return retained[symbol] / total
        unseen = sum(get_lower(other) for other in alphabet if other not in observed)
        return (1 - sum(retained.values()) / total) * get_lower(symbol) / unseen

    return get_probability


def build_absolute(counts, alphabet):
    return build_backoff(
        counts, alphabet, lambda c, n: c - (n[1] / (n[1] + 2 * n[2]) if n[1] and n[2] else 0.5)
    )


def build_linear(counts, alphabet):
    return build_backoff(
        counts, alphabet, lambda c, n: c - c * max(n[1], 1) / (sum(r * n[r] for r in n) + 1)
    )


def build_katz(counts, alphabet):
    def discount(count, n):
        for k in (5, 4, 3, 2):
            if all(n[r] for r in range(1, k + 1)) and (a := (k + 1) * n[k + 1] / n[1]) != 1:
                d = {r: ((r + 1) * n[r + 1] / (n[r] * r) - a) / (1 - a) for r in range(1, k + 1)}
                if all(0 < ratio < 1 for ratio in d.values()):
                    return count * d.get(count, 1)
        return count

    return build_backoff(counts, alphabet, discount)


def build_kneser_ney(counts, alphabet):
    continued = defaultdict(Counter)
    for context in filter(None, counts):
        continued[context[1:]].update(counts[context].keys())
    counts = counts | continued

    def get_probability(context, symbol):
        lower = get_probability(context[1:], symbol) if context else 1 / len(alphabet)
        if not (observed := counts.get(context)):
            return lower
        n, discounts = count_frequencies(counts, len(context)), [0, 0.5, 1, 1.5]
        if all(n[r] for r in (1, 2, 3, 4)):
            fitted = [r - (r + 1) * n[1] / (n[1] + 2 * n[2]) * n[r + 1] / n[r] for r in (1, 2, 3)]
            discounts = [0, *fitted] if min(fitted) > 0.01 else discounts
        escape_count = sum(discounts[min(count, 3)] for count in observed.values())
        return (
            observed[symbol] - discounts[min(observed[symbol], 3)] + escape_count * lower
        ) / observed.total()

    return get_probability


def parse_arpa(text):
    rows = [line.split("\t") for line in text.splitlines() if "\t" in line]
    ngrams = {tuple(row[1].split()): (float(row[0]), float((*row, 0)[2])) for row in rows}

    def get_probability(context, symbol):
        if (*context, symbol) in ngrams:
            return 10 ** ngrams[(*context, symbol)][0]
        return 10 ** ngrams.get(context, (0, 0))[1] * get_probability(context[1:], symbol)

    return get_probability

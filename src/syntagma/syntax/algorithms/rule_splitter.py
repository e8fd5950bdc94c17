"""Tokenisation by rules, for training text that has no annotation.

As in Punkt (Kiss and Strunk 2006), an abbreviation is a short word that nearly always has a full
stop, so no list of them is needed.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, count, pairwise

from syntagma.core import tokens
from syntagma.core.symbols import normalise_symbol
from syntagma.syntax.sentences import BLANK, MAX_SENTENCE_WORDS, Sentences, Text, format_conllu_line
from syntagma.syntax.surface_tokens import NO_SPACE

PARAGRAPH_BREAK = re.compile(r"\n\s*\n")

_INFIXES = "-'\u2019."
_TERMINATORS = ".!?…。\uff01\uff1f؟।"
_CLOSERS = "\"')]”\u2019»"
_MAX_ABBREVIATION_LENGTH, _MIN_ABBREVIATION_COUNT, _MIN_STOP_FRACTION = 4, 3, 0.9
_MIN_CAPITAL_FRACTION = 0.1

# A token, and whether a space follows it.
type _Token = tuple[str, bool]


def split_by_rules(text: Text) -> Sentences:
    """Split running text into sentences and tokens. A list item is one sentence."""
    parts = PARAGRAPH_BREAK.split(text) if isinstance(text, str) else text
    paragraphs = [_tokenise(normalise_symbol(part)) for part in parts]
    forms = [form for part in paragraphs for form, _ in part]
    abbreviations = _find_abbreviations(forms)
    sentences = [_attach_stops(paragraph, abbreviations) for paragraph in paragraphs if paragraph]
    if isinstance(text, str):
        split = partial(_split_sentences, is_cased=_capitalises_sentences(forms))
        sentences = list(chain.from_iterable(map(split, sentences)))
    return Sentences.from_conllu_lines(
        (
            " ".join(form for form, _ in sentence),
            [
                format_conllu_line(number, form, BLANK if has_gap else NO_SPACE)
                for number, (form, has_gap) in zip(count(1), sentence)
            ],
        )
        for sentence in sentences
    )


def _tokenise(text: str) -> list[_Token]:
    """Join the subtokens on both sides of a hyphen, an apostrophe or a full stop."""
    subtokens = tokens.tokenize(text)
    subtokens = subtokens.select(subtokens.kinds != tokens.LINE_END)
    forms, is_word = subtokens.tolist(), (subtokens.kinds <= tokens.NUMBER).tolist()
    gaps = [*(subtokens.starts[1:] > subtokens.ends[:-1]).tolist(), True]
    result, start = [], 0
    for end in range(1, len(forms) + 1):
        is_joined = any(
            0 < infix < len(forms) - 1
            and forms[infix] in _INFIXES
            and is_word[infix - 1]
            and is_word[infix + 1]
            and not (gaps[infix - 1] or gaps[infix])
            for infix in (end - 1, end)
        )
        if not is_joined:
            result.append(("".join(forms[start:end]), gaps[end - 1]))
            start = end
    return result


def _find_abbreviations(forms: list[str]) -> set[str]:
    totals = Counter(forms)
    stopped = Counter(form for form, following in pairwise(forms) if following == ".")
    return {
        form
        for form, stop_count in stopped.items()
        if form[0].isalpha()
        and len(form.rpartition(".")[2]) <= _MAX_ABBREVIATION_LENGTH
        and stop_count >= max(_MIN_ABBREVIATION_COUNT, _MIN_STOP_FRACTION * totals[form])
    }


def _attach_stops(paragraph: list[_Token], abbreviations: set[str]) -> list[_Token]:
    result = paragraph[:1]
    for form, has_gap in paragraph[1:]:
        previous, follows_gap = result[-1]
        if form == "." and previous in abbreviations and not follows_gap:
            result[-1] = f"{previous}.", has_gap
        else:
            result.append((form, has_gap))
    return result


def _capitalises_sentences(forms: list[str]) -> bool:
    initials = [following[0] for form, following in pairwise(forms) if form in _TERMINATORS]
    return sum(map(str.isupper, initials)) > _MIN_CAPITAL_FRACTION * len(initials)


def _split_sentences(paragraph: list[_Token], is_cased: bool) -> Iterator[list[_Token]]:
    """End a sentence after a terminator and any closing marks, unless the case contradicts it."""
    start, is_terminated = 0, False
    for end, ((form, has_gap), (following, _)) in enumerate(pairwise(paragraph), 1):
        is_terminated = form in _TERMINATORS or (is_terminated and form in _CLOSERS)
        is_attached = not has_gap and following in _TERMINATORS + _CLOSERS
        is_end = is_terminated and not is_attached and not (is_cased and following[0].islower())
        if is_end or end - start == MAX_SENTENCE_WORDS:
            yield paragraph[start:end]
            start, is_terminated = end, False
    yield paragraph[start:]

"""Finding near-copies among millions of texts, with MinHash over character n-grams.

A text is reduced to a sketch of 136 bytes: the lowest byte of each of 128 MinHash values (b-bit MinHash), and a digest
that finds exact copies. Sketches that agree in a band of four values are compared in full (LSH banding).

A spun copy has another text's sentences in the same order, with synonyms for many words. Such a pair shares too few
n-grams to be a near-copy. So the sketches only propose pairs, and their words are then aligned.
"""

import re
import struct
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap

import numpy as np
from numpy.typing import NDArray
from rensa import RMinHash  # pyright: ignore[reportAttributeAccessIssue]

from ...core.executor import weighed_batches
from ...core.records import stable_id
from ...core.text import comparable
from ...core.words import simplified
from ..arrays import FIRST_IDEOGRAPH, HASH_FACTOR, Floats, Hashes, Indices, code_points, first_with_key, rank_within_key

Pairs = tuple[Indices, Indices]

_HASHES = 128
_BAND = 4
_NEIGHBOURS = 32  # In a crowded bucket a text is compared with only this many others, which keeps the work linear.
_SKETCH = np.dtype([("digest", "<u8"), ("signature", "u1", _HASHES)])
_VALUES = struct.Struct(f"{_HASHES}I")
_CHARACTERS_AT_ONCE = 40_000  # Their hashes then stay in the processor's cache.
_LINKS_AT_ONCE = 1_000_000

_PROPOSED = 0.2  # The least share of n-grams that a pair must have in common to be aligned.
_ALIGNED = 2 / 3  # The least share of words, or of Chinese characters, that a spun copy keeps in their order.
_SHORTEST_SPUN = 20  # Two texts of fewer words are alike by chance.
_PARTNERS = 3  # A text is aligned with this many others at most, which keeps the work linear.
_FEW_TEXTS = 30_000  # Up to here, bands of two values do not bring too many texts together by chance.
_ALIGNED_AT_ONCE = 2000

_WORD = re.compile(r"[\u2e80-\uffff](?<=\w)|[^\W\u2e80-\uffff]+")
_DIGITS = re.compile(r"\d+")
_NUMBER = re.compile(r"\d+(?:\.\d+)?|[二两三四五六七八九十百千万]+|(?<=[a-z])[+#]+")
_COURTESY = re.compile("请问|请教|求助|急求|跪求|谁知道|谢谢|大家|各位|一下|[的了呢啊呀吧吗啦哦]|please|thanks")


@dataclass(frozen=True)
class CopyRule:
    """When two texts count as copies."""

    threshold: float
    """The least share of n-grams that they have in common (Jaccard)."""
    questions: bool = False
    """Whether the texts are questions: n-grams are shorter, polite phrases are ignored, and numbers must agree."""


SAME_QUESTIONS = CopyRule(0.95, questions=True)
LINKED_QUESTIONS = CopyRule(0.7, questions=True)
LINKED_CONTEXTS = CopyRule(0.55)


class Sketches:
    """The sketches of a growing list of texts."""

    def __init__(self, packed: bytes | bytearray = b"") -> None:
        self.packed = bytearray(packed)

    def __len__(self) -> int:
        return len(self.packed) // _SKETCH.itemsize

    def take(self, rows: Sequence[int]) -> "Sketches":
        return Sketches(np.frombuffer(self.packed, _SKETCH)[list(rows)].tobytes())

    @property
    def digests(self) -> Hashes:
        """Each text's hash. It ignores case, width, Chinese script, spacing and punctuation."""
        return np.frombuffer(self.packed, _SKETCH)["digest"]

    def originals(self) -> Indices:
        """For each text, the index of the first exact copy of it."""
        return first_with_key(self.digests)

    def links(self, threshold: float, among: Indices | None = None, band: int = _BAND) -> Iterator[Pairs]:
        """Batches of pairs of near-copies. Only `originals` take part, and a pair may come more than once.

        A `band` of fewer than four values finds more of the pairs under a low threshold, and compares more in vain.
        """
        # In order of digest, so that the order in which the texts came changes nothing.
        rows = np.unique(self.digests, return_index=True)[1]
        if among is not None:
            rows = rows[np.isin(rows, among)]
        signatures, bands = self._signatures, _HASHES // band
        least_equal = _HASHES * (threshold + (1 - threshold) / 256)  # Unequal values share a byte by chance.
        # A pair that differs in n values agrees in one of any n + 1 bands, so further bands would find nothing new.
        for number in range(min(bands, int(_HASHES - least_equal) + 1)):
            values = _band_values(signatures, number, band)
            met = rows[_repeated(values[rows])]
            # The next band breaks ties, which brings the likeliest pairs of a crowded band together.
            keys = values[met].astype(np.uint64) << np.uint64(32)
            keys |= _band_values(signatures, (number + 1) % bands, band, met)
            order = np.argsort(keys, kind="stable")
            for here, there in _neighbours(keys[order] >> np.uint64(32)):
                first, second = met[order[here]], met[order[there]]
                alike = self._equal_values(first, second) >= least_equal
                yield first[alike], second[alike]

    def similarity(self, first: Indices, second: Indices) -> Floats:
        """For each pair, the estimated share of n-grams that its texts have in common."""
        return (self._equal_values(first, second) / _HASHES - 1 / 256) / (1 - 1 / 256)

    def _equal_values(self, first: Indices, second: Indices) -> Indices:
        equal = self._signatures[first] == self._signatures[second]
        return np.bitwise_count(equal.view(np.uint64)).sum(axis=1, dtype=np.intp)

    @property
    def _signatures(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.packed, _SKETCH)["signature"]

    def groups(self, threshold: float) -> Indices:
        """For each text, the index of the first text of its group. A copy of a copy is in the group too."""
        return join(self.originals(), self.links(threshold))

    def spun_groups(self, threshold: float, read: Callable[[Indices], list[str]]) -> Indices:
        """Like `groups`, but spun copies are joined too. `read` returns the texts of the given rows."""
        groups, proposed = self.originals(), np.zeros((2, 0), np.intp)
        links = self.links(_PROPOSED, band=2 if len(self) <= _FEW_TEXTS else 3)
        for batch in weighed_batches(links, lambda pairs: len(pairs[0]), len(self)):
            pairs, near = np.hstack(batch), np.concatenate([self.similarity(*each) for each in batch]) >= threshold
            groups = join(groups, [tuple(pairs[:, near])])
            proposed = self._closest(np.hstack([proposed, pairs[:, ~near]]))
        return join(groups, _aligned(proposed[:, groups[proposed[0]] != groups[proposed[1]]], read))

    def _closest(self, pairs: Indices) -> Indices:
        """Keep for each text only the pairs with its most similar partners, among those with a higher digest."""
        pairs = np.where(self.digests[pairs[0]] < self.digests[pairs[1]], pairs, pairs[::-1])
        first, second = np.divmod(np.unique(pairs[0] * len(self) + pairs[1]), len(self))
        order = np.lexsort((self.digests[second], -self.similarity(first, second), first))
        return np.stack([first, second])[:, order[rank_within_key(first[order]) < _PARTNERS]]


def _aligned(pairs: Indices, read: Callable[[Indices], list[str]]) -> Iterator[Pairs]:
    """The pairs that are spun copies. Spinning keeps numbers, so texts with different numbers are not copies."""
    from rapidfuzz.distance import Indel

    def is_spun(text: str, other: str) -> bool:
        if set(_DIGITS.findall(text)) != set(_DIGITS.findall(other)):
            return False
        words = _WORD.findall(text), _WORD.findall(other)
        return min(map(len, words)) >= _SHORTEST_SPUN and Indel.normalized_similarity(*words) >= _ALIGNED

    for start in range(0, pairs.shape[1], _ALIGNED_AT_ONCE):
        first, second = pairs[:, start : start + _ALIGNED_AT_ONCE]
        rows = np.union1d(first, second)
        texts = dict(zip(rows.tolist(), read(rows), strict=True))
        spun = [is_spun(texts[one], texts[other]) for one, other in zip(first.tolist(), second.tolist(), strict=True)]
        yield first[spun], second[spun]


def _band_values(
    signatures: NDArray[np.uint8], number: int, band: int, rows: Indices | slice = slice(None)
) -> NDArray[np.uint32]:
    """The values of one band as one number for each row."""
    start = min(number * band, _HASHES - 4)
    four = signatures[:, start : start + 4].view("<u4")[rows, 0]
    return four >> np.uint32(8 * (number * band - start)) & np.uint32(256**band - 1)


def _repeated(values: NDArray[np.uint32]) -> Indices:
    """The indices of the values that occur more than once. A plain sort finds them far quicker than a stable one."""
    packed = np.sort(values.astype(np.uint64) << np.uint64(32) | np.arange(len(values), dtype=np.uint64))
    same = np.flatnonzero(packed[1:] >> np.uint64(32) == packed[:-1] >> np.uint64(32))
    repeated = np.zeros(len(values), np.bool_)
    repeated[packed[np.concatenate([same, same + 1])].astype(np.uint32)] = True
    return np.flatnonzero(repeated)


def _neighbours(keys: Hashes) -> Iterator[Pairs]:
    """Pairs of nearby indices whose keys are equal, in batches of bounded size. The keys are sorted."""
    places = np.flatnonzero(keys[:-1] == keys[1:])
    for start in range(0, len(places), 1 << 16):
        here = places[start : start + (1 << 16)]
        for distance in range(1, _NEIGHBOURS + 1):
            here = here[here + distance < len(keys)]
            here = here[keys[here] == keys[here + distance]]
            if not len(here):
                break
            yield here, here + distance


def join(groups: Indices, links: Iterable[Pairs]) -> Indices:
    """Merge the groups that these pairs link. A group is named by its lowest index, before and after."""
    # A crowded band gives each pair many times, so they are merged in batches that fit in memory.
    for batch in weighed_batches(links, lambda pairs: len(pairs[0]), _LINKS_AT_ONCE):
        first, second = (groups[np.concatenate(side)] for side in zip(*batch, strict=True))
        if (apart := first != second).any():
            groups = _lowest_linked(len(groups), first[apart], second[apart])[groups]
    return groups


def _lowest_linked(count: int, first: Indices, second: Indices) -> Indices:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(first), np.bool_), (first, second)), shape=(count, count))
    components = connected_components(graph, directed=False)[1]
    return np.unique(components, return_index=True)[1][components]


def sketch(texts: Iterable[str], questions: bool = False) -> bytes:
    """These texts' sketches, packed for `Sketches`."""
    batches = weighed_batches(texts, lambda text: len(text) + 50, _CHARACTERS_AT_ONCE)
    return b"".join(_sketch_batch(batch, questions) for batch in batches)


def _sketch_batch(texts: list[str], questions: bool) -> bytes:
    salts = np.zeros(len(texts), np.uint64)
    if questions:
        texts = [_squeezed(simplified(unicodedata.normalize("NFKC", text))) for text in texts]
        salts[:] = [zlib.crc32("".join(_NUMBER.findall(text)).encode()) for text in texts]
        texts = [_COURTESY.sub("", text) or text for text in texts]
    else:
        texts = [unicodedata.normalize("NFC", text) for text in texts]  # A dataset's texts are not cleaned.
    grams, offsets = _gram_hashes(texts, 2 if questions else 3)
    lengths = np.diff(offsets)
    for row in np.flatnonzero(lengths == 1):  # Nothing but signs or emoji: only the same ones are a copy.
        salts[row] = zlib.crc32(_squeezed(texts[row]).encode("utf-8", "surrogatepass"))
    grams += np.repeat(salts, lengths)
    grams ^= grams >> np.uint64(29)
    grams *= HASH_FACTOR
    grams ^= grams >> np.uint64(32)
    matrix = RMinHash.digest_matrix_from_flat_token_hashes(grams, offsets.astype(np.uint64), _HASHES, 0)
    sketches = np.empty(len(texts), _SKETCH)
    sketches["digest"] = np.add.reduceat(grams, offsets[:-1])
    values = b"".join(starmap(_VALUES.pack, matrix.to_rows()))  # NumPy reads lists at less than half this rate.
    sketches["signature"] = np.frombuffer(values, np.uint32).reshape(-1, _HASHES).astype(np.uint8)
    return sketches.tobytes()


def _gram_hashes(texts: list[str], width: int) -> tuple[Hashes, Indices]:
    """A hash for the n-gram at each character and at each text's end, and where each text's hashes start.

    An n-gram that starts with a letter or digit is two characters longer than `width`.
    """
    # Each text is followed by a gap as long as the longest n-gram, so that none reaches into the next text.
    gap = width + 2
    folded = fold((" " * gap).join([*texts, ""]))
    ends = np.cumsum([len(text) + gap for text in texts])
    starts_gram = folded != 0
    kept = starts_gram.copy()
    kept[ends[:, None] - np.arange(1, gap + 1)] = True
    starts_gram[ends - gap] = True
    offsets = np.cumsum([0, *np.add.reduceat(starts_gram, [0, *ends[:-1]], dtype=np.intp)])
    letters = folded[kept].astype(np.uint64)
    count = len(letters) - gap + 1
    short = hashes = np.zeros(count, np.uint64)
    for position in range(gap):
        hashes = (hashes + letters[position : position + count]) * HASH_FACTOR
        if position + 1 == width:
            short = hashes
    return np.where(letters[:count] >= FIRST_IDEOGRAPH, short, hashes)[starts_gram[kept][:count]], offsets


_NOT_MET = 0x110000
_FOLDED = np.full(0x110000, _NOT_MET, np.uint32)


def fold(text: str) -> NDArray[np.uint32]:
    """The text's code points after `comparable` and `simplified`, with 0 for a dropped one. A table caches them."""
    folded = _FOLDED.take(codes := code_points(text))
    if folded.max(initial=0) < _NOT_MET:
        return folded
    for code in np.unique(codes[folded == _NOT_MET]).tolist():
        _FOLDED[code] = ord(simplified(comparable(chr(code)))[:1] or "\0")
    return _FOLDED.take(codes)


def copy_groups(texts: Iterable[str], rule: CopyRule) -> list[int]:
    """For each text, the index of the first text of its group of copies: its own, if it is the first or alone."""
    return Sketches(sketch(texts, rule.questions)).groups(rule.threshold).tolist()


def without_numbers(question: str) -> str:
    """A key that is equal for questions that differ only in a number."""
    return comparable(_NUMBER.sub("", simplified(question).casefold()))


def repeat_key(question: str, context: str) -> str:
    """A key that is equal for examples with the same question and context, whatever their spacing and case."""
    return stable_id(_squeezed(question), _squeezed(context))


def _squeezed(text: str) -> str:
    return "".join(text.replace(" ", "").split()).casefold()  # `split` alone would make a string of every word.

"""What sgAttention reads of a candidate: its best function, as a graph and as a vector.

None of it depends on the report, so all of it is cached by blob.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.cache import Cache
from ml.issues.config import SgAttentionConfig
from ml.issues.index import Place, SearchIndex
from ml.issues.terms import Terms, count_terms
from ml.neural.base import Tokens
from ml.neural.encoder import TextEncoder
from ml.syntax.flow import Kind
from ml.syntax.source import parse

_MINOR_PUNCTUATION = bytes.maketrans(b",;:.(){}\"'", b" " * 10)
_BYTES_PER_TOKEN = 8  # generous: text is cut to this much before it is tokenised


@dataclass(frozen=True)
class Excerpt:
    statements: Tokens
    terms: list[Terms]  # of each statement
    mask: NDArray[np.bool_]  # [statements, statements]: does i depend on j?
    lexical: NDArray[np.float32]


def excerpts_of(
    places: Sequence[Place], index: SearchIndex, encoder: TextEncoder, config: SgAttentionConfig
) -> list[Excerpt]:
    def cut(keys: list[str]) -> Iterator[bytes]:
        wanted = [Place(*json.loads(key)) for key in keys]
        contents = index.repository.blobs(place.blob for place in wanted)
        for place, content in zip(wanted, contents, strict=True):
            yield json.dumps(_cut(place, content or b"", config)).encode()

    kind = f"excerpt {config.statements} {config.statement_tokens} {config.code_tokens}"
    cuts = [json.loads(cut) for cut in index.cache.get(kind, list(map(json.dumps, places)), cut)]
    vectors = text_vectors([text for text, _, _ in cuts], config.code_tokens, index.cache, encoder)
    return [
        Excerpt(
            statements=encoder.base.tokenize(texts, config.statement_tokens),
            terms=[count_terms(text.encode()) for text in texts],
            mask=np.array(mask, bool),
            lexical=vector,
        )
        for (_, texts, mask), vector in zip(cuts, vectors, strict=True)
    ]


def text_vectors(
    texts: Sequence[str], limit: int, cache: Cache, encoder: TextEncoder
) -> list[NDArray[np.float32]]:
    cut = [text.encode(errors="replace")[: limit * _BYTES_PER_TOKEN] for text in texts]
    keys = [hashlib.sha256(text).hexdigest() for text in cut]
    by_key = dict(zip(keys, cut, strict=True))

    def encode(missing: list[str]) -> Iterator[bytes]:
        wanted = [by_key[key].decode(errors="ignore") for key in missing]
        return (vector.tobytes() for vector in encoder.encode(wanted, limit))

    stored = cache.get(f"vector {encoder.base.name} {limit}", keys, encode)
    return [np.frombuffer(vector, np.float32) for vector in stored]


def _squeezed(text: bytes, tokens: int) -> str:
    return b" ".join(text.split())[: tokens * _BYTES_PER_TOKEN].decode(errors="replace")


def _cut(
    place: Place, content: bytes, config: SgAttentionConfig
) -> tuple[str, list[str], list[list[int]]]:
    """The lexical encoder's text, the statements, and their mask."""
    source = parse(place.path, content)
    heading = "/".join(place.path.split("/")[-3:])
    code, statements, mask = content, [], [[1]]
    if source:
        function = source.functions[place.unit] if place.unit >= 0 else None
        graph = source.graph(function)
        statements = [source.text(statement) for statement in graph.statements[: config.statements]]
        if statements:
            mask = graph.mask(config.statements).astype(int).tolist()
        if function:
            heading, code = f"{heading} {function.name}", function.node.text or b""
        else:  # the licence and the imports would fill the whole allowance
            code = b" ".join(source.text(s) for s in graph.statements if s.kind is not Kind.IMPORT)
    # With nothing to parse, the file's name is the graph's one node.
    nodes = [text.translate(_MINOR_PUNCTUATION) for text in statements or [os.fsencode(heading)]]
    text = _squeezed(os.fsencode(heading) + b" " + code, config.code_tokens)
    return text, [_squeezed(node, config.statement_tokens) for node in nodes], mask

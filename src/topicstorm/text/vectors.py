"""What words mean: static vectors from the table inside WordLlama's wheel. It knows English best."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import distribution
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.sparse import csr_array
from tokenizers import CompiledTokenizer, Tokenizer

DIMENSIONS = 256
_STEPS = 16  # To a unit of the table. Whole numbers add up alike in any order, and so on any machine.


@cache
def _load() -> tuple[CompiledTokenizer, NDArray[np.float32]]:
    """From the package's files, since importing it would set up logging for the whole process."""
    locate = distribution("wordllama").locate_file
    tokenizer = Tokenizer.from_file(str(locate("wordllama/tokenizers/l2_supercat_tokenizer_config.json")))
    table = load_file(str(locate("wordllama/weights/l2_supercat_256.safetensors")))["embedding.weight"]
    return tokenizer.compile(), np.rint(table.astype(np.float32) * _STEPS)


def word_vectors(spellings: Iterable[str]) -> NDArray[np.float32]:
    """A row of whole numbers for each word or phrase: the sum of its pieces'. A telling word's is longer.

    >>> luggage, bags, senate = word_vectors(["luggage", "bags", "senate"])
    >>> bool(luggage @ bags > 3 * abs(luggage @ senate))
    True
    """
    tokenizer, table = _load()
    encodings = tokenizer.encode_batch(list(spellings), add_special_tokens=False, encode_special_tokens=True)
    pieces = [encoding.ids for encoding in encodings]
    starts = np.cumsum([0, *map(len, pieces)])
    columns = np.fromiter(chain.from_iterable(pieces), np.int32, starts[-1])
    uses = csr_array((np.ones(len(columns), np.float32), columns, starts), (len(pieces), len(table)))
    return np.asarray(uses @ table)

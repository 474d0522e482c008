"""How large an input may be. Each limit is far above real use."""

MAX_RECORD_BYTES = 16_000_000  # A line, a row, or an item of an array.
MAX_TEXT_LENGTH = 250_000
MAX_FIELD_LENGTH = 2_000  # An id, a label, an author, a language or a tag.
MAX_EXPANSION = 500  # Posts compress about tenfold.
FREELY_EXPANDED_BYTES = 64_000_000  # Up to here, any expansion is allowed.
MAX_WORKBOOK_BYTES = 1_000_000_000  # A workbook is read whole.
MAX_DOCUMENT_BYTES = 1_000_000_000  # So is an export that is one JSON object.

BLOCK_BYTES = 4 << 20
BATCH_RECORDS = 25_000
QUOTED_BYTES = 10_000  # How much of a rejected record is kept with its reason.

"""States how much a request may ask for. docs/server.md repeats these."""

BODY_BYTES = 8_000_000
BODY_SECONDS = 30  # to send it
QUERY_CHARACTERS = 10_000
TEXT_CHARACTERS = 200_000  # of a record to add
REPLY_CHARACTERS = 8_000_000  # of the records' texts
FIELDS = 100  # of a body
VECTOR_WIDTH = 65_536
HITS = 1_000  # `k`, and the records of a page
DEEPEST_HIT = 10_000  # `offset`
QUERIES = 100  # in a batch
HITS_IN_A_BATCH = 10_000
RECORDS = 2_048  # to get, add or embed at once
RECORDS_TO_DEDUPLICATE = 5_000

# For each process, all at once.
OPEN_REQUESTS = 256
OPEN_BODY_BYTES = 32_000_000
WAITING_CALLS = 64  # of each kind: batches, embeddings and writes
WAITING_SLOW_CALLS = 16  # for paraphrases and duplicates

"""The stated limits. `docs/operations.md` lists them for users."""

from hedgerow_common.errors import LimitError

MAX_ROWS = 200_000_000
MAX_COLUMNS = 10_000
MAX_CLASSES = 100
MAX_CODES = 1_000

PART_BYTES = 1 << 20
MAX_EVALUATE_IDS = 4_096
MAX_QUESTIONS = 2_000  # and one more for each listed row
MAX_PEER_CALLS = 128
MAX_LIVE_STREAMS = 32  # to one partner, for each of a prediction's three calls; which leaves room for jobs and tables
MAX_PEER_LARGE_REQUESTS = 8
MAX_PEER_INTERSECTIONS = 4
MAX_PEER_FITS = 4
MAX_PEER_CALLS_A_SECOND = 500
MAX_BULK_IDS = 12_000_000
MAX_STALL_SECONDS = 120

MAX_ACTIVE_ROWS = 50_000_000
MAX_UPLOAD_BYTES = 64 << 30
MAX_MODEL_BYTES = 4 << 30
MAX_PARTNERS = 16
LEAST_SHARED_PEOPLE = 20
MAX_PREDICT_ROWS = 1_000
MAX_REASONS = 100
MAX_PREDICT_BYTES = 64 << 20  # of a request; and of a reply, for a caller that asks for more than gRPC's usual limit
USUAL_MESSAGE_BYTES = 4 << 20
MAX_QUEUED_JOBS = 16
MAX_BATCHES = 4
MAX_CLIENT_CALLS = 128


def check_active_rows(rows: int) -> None:
    if rows > MAX_ACTIVE_ROWS:
        raise LimitError(f"A table to train on or score may have at most {MAX_ACTIVE_ROWS:,} rows. Split or sample it.")


def question_bytes(rows: int) -> int:
    """The largest node info or branch query about a list of rows: room for one node that has them all."""
    return (8 << 20) + 4 * rows


def answer_bytes(rows: int, columns: int) -> int:
    return (16 << 20) + rows * columns

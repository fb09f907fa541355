"""What both parties must agree on. Changing any of these makes another protocol."""

BUCKETS = 16  # the most in a column, "missing" included
LEAST_PEOPLE = 1_000  # in a fit
MOST_PEOPLE = 200_000
MOST_COLUMNS = 256

# A residual is a whole number in two's complement, from -8 to 7. So 0, the neutral value, adds nothing to a sum.
RESIDUAL_WEIGHTS = (1, 2, 4, -8)
LARGEST_RESIDUAL = 7
SUM_BITS = 24
TOTAL_BITS = 10
TOTALS = 1 << TOTAL_BITS

# The standard deviations of the partner's noise.
SUM_NOISE = 15
COUNT_NOISE = 5

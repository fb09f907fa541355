"""Programs that run in the peers' own environments, so they are written for Python 3.10 and import no Hedgerow."""

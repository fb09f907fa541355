"""The sealed exchange's cryptography, for both parties. `docs/sealed.md` gives the protocol and its reasons."""

"""The model report: one self-contained page, made from what a model says about itself."""

"""The small typed values that the layers pass to each other.

Those that are also messages of `model_service.proto` have the same fields, and that file says what each means.
"""

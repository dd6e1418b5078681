"""The supervised process that decodes and infers, and the calls into it."""

"""A seeded search for legal input that costs the lab far more than ordinary input of its kind.

python -m tests.market.costs --seeds 200
"""

"""The parts of mutants.py. Nothing here imports ratetraps, so the oracle is a second opinion."""

"""What can be known about a position: whether it can be won, and how."""

from solitaire_env.solver.solutions import Solution as Solution  # Stored pickles name it here.

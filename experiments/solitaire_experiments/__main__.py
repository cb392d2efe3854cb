import sys

from solitaire_experiments.cli import main

sys.exit(main())

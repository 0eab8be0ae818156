import sys

from synth_engine.cli.main import main

sys.exit(main())

from skser.cli import main

raise SystemExit(main())
